"""What the network reads of a token, and of a pair of tokens that may form a fact."""

from itertools import repeat

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import Mentions

_FARTHEST, _STEPS = 60, 6  # limits on a pair, which keep the time linear in a sentence's length
ROLES = np.array([0, 1, 2, *[3] * _STEPS, *[4] * _STEPS])  # subject, other end, top, up and down
SLOTS, KEYS = len(ROLES) + 10, 5
_AS_IN_FACTUAL = {"lie": "lay", "full": "fill", "seat": "sit"}


def token_features(a: Analysis, mentions: Mentions, words: dict[str, int]) -> np.ndarray:
    """Each token's word id or 0, and ids of its tag, relation and place in a name: (tokens, 4)."""
    place = np.zeros(len(a.tokens), np.int64)
    place[mentions.name_first], place[mentions.last] = 1, 2 + (mentions.visual | mentions.negated)
    ids = np.fromiter(map(words.get, a.lower, repeat(0)), np.int64, len(place))
    return np.stack([ids, 4 + a.tag, 4 + len(a.parser.tags) + a.relation, place], axis=1)


def in_first_sentence(a: Analysis) -> np.ndarray:
    """Whether each token is in its text's first sentence, which seldom holds mere comment."""
    return a.sentence == a.sentence[a.text_bounds[a.text]]


def find_pairs(a: Analysis, words: np.ndarray, subjects: np.ndarray, others: np.ndarray) -> tuple:
    """Pair the sorted tokens `subjects` and `others` within sentences. `words` are all word ids.

    Returns the slots (pairs, `SLOTS`): the dependency path's tokens in their `ROLES`, then the
    ends' neighbours, or -1. Also returns (pairs, `KEYS`) hashes of the distance, path and tags.
    """
    own, bounds = np.arange(len(words)), a.sentence_bounds
    # A conjunct takes its first conjunct's place, so "a boy and a girl ride" has one path twice.
    stand_in = np.where(a.has_tag("VERB AUX"), own, a.first_conjunct)
    stand_in = np.where(a.head[stand_in] == stand_in, own, stand_in)
    linking = np.where(a.has_tag("ADP AUX CCONJ PART"), words, 0)
    labels = np.stack([a.relation[stand_in], linking, 2 * words + (stand_in != own), a.tag], axis=1)
    first = others.searchsorted(np.maximum(bounds[a.sentence], own - _FARTHEST)[subjects])
    sizes = others.searchsorted((own + _FARTHEST).clip(0, bounds[a.sentence + 1])[subjects]) - first
    paired = others[np.arange(sizes.sum()) + (first + sizes - sizes.cumsum()).repeat(sizes)]
    ends = np.stack([subjects.repeat(sizes), paired], axis=1)
    return _paths(a.head[stand_in], labels, bounds[a.sentence + 1], ends)


def verb_lemmas(a: Analysis, tokens: np.ndarray) -> list[str]:
    """The lemmas of predicates' verbs, also where the tagger took one for another kind of word."""
    lemmas, forms = a.lemmas_of(tokens).tolist(), {"ng": "VBG", "ed": "VBN", "en": "VBN"}
    for at in np.flatnonzero(~a.has_tag("VERB")[tokens]).tolist():
        word = a.lower[tokens[at]]
        tag = forms.get(word[-2:], "VBZ" if word[-1] == "s" else "VB")
        lemmas[at] = a.parser.lemma(word, a.parser.tags.index((tag, "VERB")))
    return [_AS_IN_FACTUAL.get(lemma, lemma) for lemma in map(str.lower, lemmas)]


@kernel
def sum_rows(totals: np.ndarray, table: np.ndarray, rows: np.ndarray) -> None:
    """Add to each of `totals` (n, size) its `rows` (n, ·) of the `table`, but for negative ones."""
    for n, slot in np.ndindex(rows.shape):
        total, row = totals[n], table[np.maximum(rows[n, slot], 0)]
        for i in range(len(total) if rows[n, slot] >= 0 else 0):
            total[i] += row[i]


@kernel
def _paths(head: np.ndarray, labels: np.ndarray, stop: np.ndarray, ends: np.ndarray) -> tuple:
    """`labels` has each token's relation, linking word, word and tag; `stop` its sentence's end."""
    slots, keys, count = np.full((len(ends), SLOTS), -1), np.zeros((len(ends), KEYS), np.int64), 0
    for subject, other in ends:
        up, height, top, depth = subject, 0, other, 0
        while up != top and depth <= _STEPS + 1:  # finds their lowest common ancestor
            up, height = head[up], height + 1
            if height > _STEPS + 1:
                up, height, top, depth = subject, 0, head[top], depth + 1
        if other == subject or depth > _STEPS + 1:
            continue
        slot, key, left, right = slots[count], keys[count], min(subject, other), max(subject, other)
        slot[0], slot[1], slot[2] = subject, other, top if depth and height else -1
        for side, (at, steps) in enumerate(((subject, height), (other, depth))):
            for step in range(steps + 1):
                inner = at != subject and at != other
                if 0 < step < steps:
                    slot[2 + side * _STEPS + step] = at
                label = 1 + side if step == steps else 3 + labels[at, 0]
                key[1] = key[1] * 1_000_003 + label
                key[2] = (key[2] * 1_000_003 + label) * 65_537 + inner * labels[at, 1]
                word = labels[at, 2] if inner else labels[at, 2] % 2
                key[3], at = (key[3] * 1_000_003 + label) * 65_537 + word, head[at]
        for step in range(1, min(5, right - left)):
            slot[-step], slot[-4 - step] = left + step, right - step
        for step in range(1, min(3, stop[right] - right)):
            slot[-8 - step] = right + step
        for at in range(left + 1, right if right - left < 8 else 0):
            key[4] = (key[4] * 1_000_003 + 1 + labels[at, 3]) * 65_537 + labels[at, 1]
        key[0], count = min(right - left, 6 + (right - left) // 4), count + 1
        for kind in range(KEYS):
            key[kind] = (key[kind] * 2 + (subject < other)) * KEYS + kind
    return slots[:count], keys[:count]
