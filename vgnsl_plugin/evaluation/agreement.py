"""Self-F1: how well runs agree, and the choices that section 4.7 of the paper makes with it.

No gold tree takes part. Scores are corpus F1 in percent, under the `vgnsl` convention.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, combinations, pairwise

import numpy as np
from scipy import sparse

from vgnsl_plugin.trees.tree import Tree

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
    """The F1 between every two `corpus_spans` of the same sentences. Shape: (parses, parses)."""
    spans = np.concatenate(parses).astype(np.int64)
    _, columns = np.unique(spans[:, 0] << 32 | spans[:, 1], return_inverse=True)
    rows = np.repeat(np.arange(len(parses)), [len(parse) for parse in parses])
    shape = len(parses), columns.max(initial=0) + 1
    has_span = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape).sign()
    matched = (has_span @ has_span.T).toarray()
    sizes = matched.diagonal()
    return 200 * matched / np.maximum(sizes[:, None] + sizes, 1)


def self_f1(parses: Sequence[np.ndarray]) -> float:
    """The mean F1 over all pairs of two or more runs."""
    return float(pairwise_f1(parses)[np.triu_indices(len(parses), 1)].mean())


def agreement_of(runs: Sequence[Sequence[np.ndarray]]) -> Agreement:
    """Compare all checkpoints. `runs[i][c]` is the `corpus_spans` of run i at checkpoint c."""
    f1 = pairwise_f1([spans for run in runs for spans in run])
    parts = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, runs))])]
    return {(i, k): f1[parts[i], parts[k]] for i, k in combinations(range(len(runs)), 2)}


def windowed_self_f1(agreement: Agreement, window: int) -> float:
    """The paper's criterion for hyperparameters, as a mean over pairs of runs where it has a sum.

    A pair scores the best F1 between two of its checkpoints that are less than `window` apart.
    """
    best = [f1[abs(np.subtract(*np.indices(f1.shape))) < window].max() for f1 in agreement.values()]
    return float(np.mean(best))


def choose_checkpoints(agreement: Agreement) -> tuple[list[int], float]:
    """The index of one checkpoint in each run such that self-F1 is highest, and that self-F1.

    The search is exact, by branch and bound. The bound pairs each undecided run's checkpoints
    with their best match in every later run, as if those matches were independent.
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
