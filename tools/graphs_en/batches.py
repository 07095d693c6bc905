"""From examples to the tensors that the network trains on."""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import torch
from examples import Example

from vgnsl_plugin.graphs.features import SLOTS, find_pairs, token_features, verb_lemmas
from vgnsl_plugin.graphs.network import IMPLIED_VERBS, LENGTHS
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import find_mentions

IGNORED = -100  # a target that torch's losses skip
TOKENS = 500  # in a batch
_NO_VERBS = """aboard about above across after against along alongside amid amidst among amongst
around as at atop away before behind below beneath beside between beyond by close down for from in
inside into near next of off on onto opposite out outside over part past side through throughout to
toward towards under underneath up upon with within adjacent parallel perpendicular"""
_LINKS = ["has", "have", "wearing", "below", "left", "right", "than", "'s"]


class Vocabulary(NamedTuple):
    """What has an embedding or a class: `words` and `keys` from id 1 on, and `endings`."""

    words: list[str]
    keys: np.ndarray
    endings: list[str]


class Batch(NamedTuple):
    """Sentences of one length. The pairs' tokens are numbered through all of them."""

    states: torch.Tensor  # (sentences, length, ·)
    features: torch.Tensor  # (sentences, length, 4)
    spans: torch.Tensor  # (tokens, 2): the length of the name and the attribute that end here
    slots: torch.Tensor  # (pairs, SLOTS)
    keys: torch.Tensor  # (pairs, KEYS)
    kinds: torch.Tensor  # (pairs,): nothing, attribute or relation
    verbs: torch.Tensor  # (pairs, SLOTS): the slots that hold the verb; slot 0 if there is none
    endings: torch.Tensor  # (pairs,)


def make_batches(
    a: Analysis, examples: dict[int, Example], rng: random.Random
) -> tuple[Vocabulary, list[Batch]]:
    """The batches for the `examples`, each of which stands under the number of its text in `a`."""
    # The words of predicates come first, because the last layer reads those as they stand.
    relations = (fact for example in examples.values() for fact in example.relations)
    linking = Counter(word for _, predicate, _ in relations for word in predicate.split()[1:])
    counts = {word: count for word, count in Counter(a.lower).items() if count > 2}
    words = sorted(counts, key=lambda w: (w not in _NO_VERBS.split() + _LINKS, -linking[w], w))
    features = token_features(a, find_mentions(a), {w: n for n, w in enumerate(words, 1)})
    spans, facts = _targets(len(features), [*examples.values()])

    # Nouns and adjectives outside the graph teach the network which pairs are no fact.
    usable = np.isin(a.text, [*examples]) & (spans[:, 0] != IGNORED)
    usable &= (np.diff(a.word, append=-1) != 0) | spans.any(axis=1)
    subjects = usable & ((spans[:, 0] > 0) | a.has_tag("NOUN PROPN PRP PRP$"))
    others = subjects | usable & ((spans[:, 1] > 0) | a.has_tag("ADJ NUM VBG VBN"))
    slots, keys = find_pairs(a, features[:, 0], np.flatnonzero(subjects), np.flatnonzero(others))
    known, rows, uses = np.unique(keys, return_inverse=True, return_counts=True)
    common = uses >= 16
    keys = (common * common.cumsum())[rows].reshape(keys.shape)

    kinds, verbs = np.zeros(len(slots), np.int64), np.zeros((len(slots), SLOTS), bool)
    rests, lemmas = {}, verb_lemmas(a, np.arange(len(features)))
    for pair, ends in enumerate(map(tuple, slots[:, :2].tolist())):
        if ends in facts:
            kinds[pair] = 2 if facts[ends] else 1
            if facts[ends]:
                verbs[pair], rests[pair] = _split_predicate(lemmas, facts[ends], slots[pair])
    endings = sorted(
        r for r, count in Counter(rests.values()).items() if r is not None and count > 2
    )
    classes = np.full(len(slots), IGNORED)
    classes[[*rests]] = [endings.index(r) if r in endings else IGNORED for r in rests.values()]
    print(f"facts {len(facts)}, in pairs {np.count_nonzero(kinds)} of {len(kinds)}")

    by_length = defaultdict(list)
    for sentence in np.unique(a.sentence[usable]).tolist():
        by_length[np.diff(a.sentence_bounds[sentence : sentence + 2])[0]].append(sentence)
    batches, pair_bounds = [], slots[:, 0].searchsorted(a.sentence_bounds)
    for length, sentences in by_length.items():
        rng.shuffle(sentences)
        for group in np.array_split(
            sentences, min(-(-len(sentences) * length // TOKENS), len(sentences))
        ):
            tokens = a.sentence_bounds[group, None] + np.arange(length)
            pairs = np.concatenate([np.arange(*pair_bounds[s : s + 2]) for s in group])
            shift = (tokens[:, 0] - np.arange(len(group)) * length).repeat(
                np.diff(pair_bounds)[group]
            )
            own = np.where(slots[pairs] < 0, -1, slots[pairs] - shift[:, None])
            arrays = [a.states[tokens], features[tokens], spans[tokens.ravel()], own]
            arrays += [column[pairs] for column in (keys, kinds, verbs, classes)]
            batches.append(Batch(*map(torch.from_numpy, arrays)))
    return Vocabulary(words, known[common], endings), batches


def _targets(size: int, examples: list[Example]) -> tuple[np.ndarray, dict[tuple[int, ...], str]]:
    """`Batch.spans` for all tokens, and each fact's predicate, which is "" for an attribute."""
    spans, facts = np.zeros((size, 2), np.int64), dict[tuple[int, ...], str]()
    for example in examples:
        spans[[*example.unknown], 0] = IGNORED
        for first, last in example.objects:
            spans[last, 0] = min(last - first + 1, LENGTHS - 1)
        for (_, subject), _, (first, last) in example.attributes:
            spans[last, 1], facts[subject, last] = min(last - first + 1, LENGTHS - 1), ""
        for (_, subject), predicate, (_, other) in example.relations:
            facts[subject, other] = predicate
    return spans, facts


def _split_predicate(
    lemmas: list[str], predicate: str, slots: np.ndarray
) -> tuple[np.ndarray, str | None]:
    """The slots that hold the verb, and the rest. A verb that the text lacks is dropped."""
    verb, _, rest = predicate.partition(" ")
    no_verb = np.arange(SLOTS) == 0
    if verb in IMPLIED_VERBS and not rest:
        return no_verb, verb
    if verb in _NO_VERBS.split():
        return no_verb, predicate
    found = [at >= 0 and at not in slots[:2] and lemmas[at] == verb for at in slots.tolist()]
    if any(found):
        return np.array(found), rest
    is_preposition = rest.partition(" ")[0] in _NO_VERBS.split()
    return (no_verb, rest) if is_preposition else (np.zeros(SLOTS, bool), None)
