"""Self-F1: how well runs agree, and the choices that section 4.7 of the paper makes with it.

No gold tree takes part. Scores are corpus F1 in percent, under the `vgnsl` convention.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, combinations, pairwise

import numpy as np

from vgnsl_plugin.trees.tree import Tree

_SPANS_AT_ONCE = 1 << 15

Agreement = dict[tuple[int, int], np.ndarray]
"""For runs i < k, the F1 between each checkpoint of i (rows) and each of k (columns)."""


def corpus_spans(trees: Iterable[Tree]) -> np.ndarray:
    """All the trees' spans, shape (spans, 2), as offsets into the sentences laid end to end."""
    trees = list(trees)
    flat = chain.from_iterable(chain.from_iterable(tree.spans for tree in trees))
    offsets = np.cumsum([0, *(len(tree.tokens) for tree in trees)])[:-1]
    shifts = np.repeat(offsets, [len(tree.spans) for tree in trees])
    return (np.fromiter(flat, np.int64).reshape(-1, 2) + shifts[:, None]).astype(np.int32)


def pairwise_f1(parses: Sequence[np.ndarray]) -> np.ndarray:
    """The F1 between every two `corpus_spans` of the same sentences."""
    width = max(int(np.max(spans[:, 1] - spans[:, 0], initial=0)) for spans in parses) + 1
    keys = [spans[:, 0].astype(np.int64) * (width - 1) + spans[:, 1] for spans in parses]
    used = np.zeros(max(int(key.max(initial=0)) for key in keys) + 1, bool)
    for key in keys:
        used[key] = True
    columns = np.cumsum(used) - 1
    has = np.zeros((len(keys), columns[-1] + 1), bool)
    for row, key in zip(has, keys):
        row[columns[key]] = True
    matched = np.zeros((len(keys), len(keys)))
    for start in range(0, has.shape[1], _SPANS_AT_ONCE):
        part = has[:, start : start + _SPANS_AT_ONCE].astype(np.float32)
        matched += part @ part.T
    sizes = matched.diagonal()
    return 200 * matched / np.maximum(sizes[:, None] + sizes, 1)


def self_f1(parses: Sequence[np.ndarray]) -> float:
    """The mean F1 over all pairs of two or more runs."""
    return float(pairwise_f1(parses)[np.triu_indices(len(parses), 1)].mean())


def agreement_of(runs: Sequence[Sequence[np.ndarray]]) -> Agreement:
    """From each run's `corpus_spans` at each of its checkpoints."""
    f1 = pairwise_f1([spans for run in runs for spans in run])
    parts = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, runs))])]
    return {(i, k): f1[parts[i], parts[k]] for i, k in combinations(range(len(runs)), 2)}


def windowed_self_f1(agreement: Agreement, window: int) -> float:
    """What hyperparameters are tuned on: each pair's best F1 at checkpoints under `window` apart.

    The paper sums over the pairs; this is the mean, which ranks settings alike.
    """
    best = [f1[abs(np.subtract(*np.indices(f1.shape))) < window].max() for f1 in agreement.values()]
    return float(np.mean(best))


def choose_checkpoints(agreement: Agreement) -> tuple[list[int], float]:
    """One checkpoint a run such that their self-F1 is highest, and that self-F1.

    Exact, by branch and bound: a partial choice is dropped once it can't win even if each
    remaining run could take a different checkpoint against each run that comes after it.
    """
    count = max(k for _, k in agreement) + 1
    sizes = [agreement[0, 1].shape[0], *(agreement[0, k].shape[1] for k in range(1, count))]
    hopes = [
        sum((agreement[i, k].max(axis=1) for k in range(i + 1, count)), np.zeros(sizes[i]))
        for i in range(count)
    ]
    best_total, best_choice = -np.inf, [0] * count

    def extend(chosen: list[int], total: float, gains: dict[int, np.ndarray]) -> None:
        """`gains[k]` is what each checkpoint of run k would add against those chosen."""
        nonlocal best_total, best_choice
        run = len(chosen)
        # Shape: (this run's checkpoints, run k's checkpoints)
        later = {k: gains[k] + agreement[run, k] for k in range(run + 1, count)}
        totals = total + gains[run]
        bounds = totals + sum((later[k] + hopes[k]).max(axis=1) for k in later)
        for index in np.argsort(-bounds, kind="stable").tolist():
            if bounds[index] <= best_total + 1e-9:
                break
            if later:
                extend([*chosen, index], totals[index], {k: later[k][index] for k in later})
            else:
                best_total, best_choice = totals[index], [*chosen, index]

    extend([], 0.0, {k: np.zeros(size) for k, size in enumerate(sizes)})
    return best_choice, float(best_total) / len(agreement)
