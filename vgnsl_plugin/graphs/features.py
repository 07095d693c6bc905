"""What the network reads of a token, and of a pair of tokens that may form a fact."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import Mentions

# Limits on a pair, which keep the time linear in the length of a sentence.
_FARTHEST, _STEPS = 60, 6

ROLES = np.array([0, 1, 2, *[3] * _STEPS, *[4] * _STEPS])
"""The role of each slot of a dependency path: subject, other end, top, way up and way down."""
SLOTS = len(ROLES) + 10
KEYS = 5


class Pairs(NamedTuple):
    """Ordered pairs of tokens of one sentence."""

    slots: np.ndarray
    """Shape: (pairs, `SLOTS`). The tokens with the `ROLES`, then neighbours of the ends; or -1."""
    keys: np.ndarray
    """Shape: (pairs, `KEYS`). Hashes of their distance, their path and the tags between them."""


def token_features(a: Analysis, mentions: Mentions, words: dict[str, int]) -> np.ndarray:
    """Each token's word id (0 if unknown), and ids of its tag, relation and place in a mention.

    The result has shape (tokens, 4). The last three columns index one table.
    """
    place = np.zeros(len(a.tokens), np.int64)
    place[mentions.name_first] = 1
    place[mentions.last] = 2 + (mentions.visual | mentions.negated)
    ids = np.fromiter(map(words.get, a.lower, repeat(0)), np.int64, len(place))
    return np.stack([ids, 4 + a.tag, 4 + len(a.parser.tags) + a.relation, place], axis=1)


def find_pairs(a: Analysis, words: np.ndarray, subjects: np.ndarray, others: np.ndarray) -> Pairs:
    """The pairs of one of the `subjects` and one of the `others`, which are sorted tokens.

    `words` (tokens,) are word ids. A conjunct other than a verb takes its first conjunct's place
    in the tree, so "a boy and a girl ride" has the same path twice.
    """
    own = np.arange(len(words))
    stand_in = np.where(a.has_tag("VERB AUX"), own, a.first_conjunct)
    stand_in = np.where(a.head[stand_in] == stand_in, own, stand_in)
    linking = np.where(a.has_tag("ADP AUX CCONJ PART"), words, 0)
    labels = np.stack([a.relation[stand_in], linking, 2 * words + (stand_in != own), a.tag], axis=1)
    first = np.maximum(a.sentence_bounds[a.sentence], own - _FARTHEST)[subjects]
    end = np.minimum(a.sentence_bounds[a.sentence + 1], own + _FARTHEST)[subjects]
    ranges = others.searchsorted(first), others.searchsorted(end)
    return Pairs(*_pairs(a.head[stand_in], labels, a.sentence, subjects, others, *ranges))


def verb_lemma(a: Analysis, token: int) -> str:
    """The lemma of a predicate's verb, also where the tagger took it for another kind of word."""
    word, tag = a.lower[token], a.tag[token]
    if a.parser.tags[tag][1] != "VERB":
        penn = {"ng": "VBG", "ed": "VBN", "en": "VBN"}.get(
            word[-2:], "VBZ" if word[-1] == "s" else "VB"
        )
        tag = a.parser.tags.index((penn, "VERB"))
    lemma = a.parser.lemma(word, tag)
    return {"lie": "lay", "full": "fill", "seat": "sit"}.get(lemma, lemma)  # as FACTUAL writes them


@kernel
def _pairs(
    head: np.ndarray,
    labels: np.ndarray,
    sentence: np.ndarray,
    subjects: np.ndarray,
    others: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`labels` (tokens, 4) are the relation, linking word, word and tag of each token.

    Subject n is paired with `others[firsts[n] : ends[n]]`, unless their path is too long.
    """
    most = (ends - firsts).sum()
    slots, keys, count = np.full((most, SLOTS), -1), np.zeros((most, KEYS), np.int64), 0
    height = np.full(len(head), -1)  # of the subject's ancestors above it
    for n, subject in enumerate(subjects):
        at = subject
        for step in range(_STEPS + 2):
            height[at], at = step if height[at] < 0 else height[at], head[at]
        for other in others[firsts[n] : ends[n]]:
            top, depth = other, 0
            while height[top] < 0 and depth <= _STEPS:
                top, depth = head[top], depth + 1
            if other == subject or height[top] < 0:
                continue
            slot, key = slots[count], keys[count]
            slot[0], slot[1], slot[2] = subject, other, top if depth and height[top] else -1
            for side, (at, steps) in enumerate(((subject, height[top]), (other, depth))):
                for step in range(steps + 1):
                    inner = at != subject and at != other
                    if 0 < step < steps:
                        slot[2 + side * _STEPS + step] = at
                    label = 1 + side if step == steps else 3 + labels[at, 0]
                    key[1] = key[1] * 1_000_003 + label
                    key[2] = (key[2] * 1_000_003 + label) * 65_537 + inner * labels[at, 1]
                    word = labels[at, 2] if inner else labels[at, 2] % 2
                    key[3], at = (key[3] * 1_000_003 + label) * 65_537 + word, head[at]
            left, right = min(subject, other), max(subject, other)
            for step in range(4):
                if left + 1 + step < right:
                    slot[-1 - step], slot[-5 - step] = left + 1 + step, right - 1 - step
            for step in range(2):
                after = right + 1 + step
                if after < len(head) and sentence[after] == sentence[right]:
                    slot[-9 - step] = after
            for at in range(left + 1, right if right - left < 8 else 0):
                key[4] = (key[4] * 1_000_003 + 1 + labels[at, 3]) * 65_537 + labels[at, 1]
            key[0] = min(right - left, 6 + (right - left) // 4)
            for kind in range(KEYS):
                key[kind] = (key[kind] * 2 + (subject < other)) * KEYS + kind
            count += 1
        at = subject
        for _ in range(_STEPS + 2):
            height[at], at = -1, head[at]
    return slots[:count], keys[:count]
