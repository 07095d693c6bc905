"""Noun chunks, their modifiers and their whole mentions, read off dependency trees."""

from typing import NamedTuple

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.parsers.syntax import DependencyParser, TokenArrays

# What a token's relation or tag makes it, as bits.
NOUN, ARGUMENT, CONJUNCT, MODIFIER, NUMBER, DETERMINER = 1, 2, 4, 8, 16, 32
AFTER_NOUN, PUNCTUATION, STOP, POSSESSOR, COMPOUND = 64, 128, 256, 512, 1024
_RELATIONS = {
    ARGUMENT: "nsubj nsubjpass dobj dative pobj pcomp attr oprd appos ROOT",  # as in spaCy
    CONJUNCT: "conj",
    MODIFIER: "amod compound nmod poss",
    NUMBER: "nummod",
    DETERMINER: "det predet",
    AFTER_NOUN: "prep acl relcl amod advmod npadvmod nummod prt",
    PUNCTUATION: "punct",
    POSSESSOR: "poss",
    COMPOUND: "compound",
}
_TAGS = {NOUN: "NOUN PROPN PRON", STOP: ", . :"}


class Chunks(NamedTuple):
    """Each has shape (chunks,), and holds indices into the batch's tokens; -1 stands for none."""

    start: np.ndarray
    head: np.ndarray
    """Also the chunk's last token."""
    mention_last: np.ndarray
    """The last token of the head with the phrases and clauses that describe it."""
    number_start: np.ndarray
    number_last: np.ndarray
    """The words that count the head, such as "two or three"."""
    compound: np.ndarray
    """The noun that forms a compound with the head, as "traffic" does with "light"."""
    whole: np.ndarray
    """The head's possessor, or the noun after its "of"."""


def find_chunks(
    parser: DependencyParser, tokens: TokenArrays, is_of: np.ndarray
) -> tuple[Chunks, np.ndarray]:
    """The chunks that spaCy's rule for English gives, and their modifiers.

    `is_of` (tokens,) marks the word "of". The modifiers are rows of (chunk, first token, last
    token), in the order of the text.
    """
    by_relation = [_bits(_RELATIONS, name) for name in parser.relations]
    by_tag = [_bits(_TAGS, *names) for names in parser.tags]
    roles = np.array(by_relation)[tokens.relation] | np.array(by_tag)[tokens.tag]
    chunks, modifiers = _chunks(tokens.head, roles, is_of)
    return Chunks(*chunks.T), modifiers


def chunk_confidences(logits: np.ndarray, chunks: Chunks) -> np.ndarray:
    """The probability of each chunk, (chunks,): the least with which a token has its place in it.

    `logits` are `TokenArrays.chunk_logits`.
    """
    return _confidences(logits, chunks.start, chunks.head)


def _bits(table: dict[int, str], *names: str) -> int:
    return sum(bit for bit, members in table.items() if set(names) & set(members.split()))


@kernel
def _chunks(heads: np.ndarray, roles: np.ndarray, is_of: np.ndarray) -> tuple[np.ndarray, ...]:
    """The columns of `Chunks` (chunks, 7), and the modifiers (modifiers, 3)."""
    size = len(heads)
    left, right = np.full(size, -1), np.full(size, -1)  # the edges of each token's subtree
    for token in range(size):
        _mark_ancestors(left, heads, token)
        _mark_ancestors(right, heads, size - 1 - token)
    chunks, modifiers = np.full((size, 7), -1), np.empty((size, 3), np.int64)
    count = modifier_count = 0
    for noun in range(size):
        if not (roles[noun] & NOUN and roles[_first_conjunct(heads, roles, noun)] & ARGUMENT):
            continue
        if count and left[noun] <= chunks[count - 1, 1]:  # chunks don't nest
            continue
        last, number_start, number_last, whole = noun, -1, -1, -1
        for token in range(left[noun], noun):
            first = _first_conjunct(heads, roles, token)  # "red" for "white" in "red and white"
            if heads[first] == noun and roles[first] & MODIFIER:
                start = left[token]
                while start < token and roles[start] & (DETERMINER | PUNCTUATION):
                    start += 1
                modifiers[modifier_count] = count, start, token
                modifier_count += 1
                whole = token if roles[first] & POSSESSOR else whole
            elif heads[token] == noun and roles[token] & NUMBER:
                number_start = left[token] if number_start < 0 else number_start
                number_last = right[token]
        for token in range(noun + 1, right[noun] + 1):
            if heads[token] == noun and not roles[token] & PUNCTUATION:
                if not roles[token] & AFTER_NOUN:
                    break
                last = right[token]
        while last > noun and roles[last] & STOP:
            last -= 1
        if noun < right[noun] and is_of[noun + 1]:
            for token in range(noun + 2, right[noun + 1] + 1):
                if heads[token] == noun + 1 and roles[token] & ARGUMENT:
                    whole = token
        compound = noun - 1 if noun > left[noun] and roles[noun - 1] & COMPOUND else -1
        chunks[count] = left[noun], noun, last, number_start, number_last, compound, whole
        count += 1
    return chunks[:count], modifiers[:modifier_count]


@kernel
def _mark_ancestors(edges: np.ndarray, heads: np.ndarray, token: int) -> None:
    """Make the token the edge of itself and of those of its ancestors that have none yet."""
    at = token
    while edges[at] < 0:
        edges[at], at = token, heads[at]


@kernel
def _first_conjunct(heads: np.ndarray, roles: np.ndarray, token: int) -> int:
    while roles[token] & CONJUNCT and heads[token] < token:
        token = heads[token]
    return token


@kernel
def _confidences(logits: np.ndarray, starts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    least = np.ones(len(starts))
    for chunk in range(len(starts)):
        start, last = starts[chunk], lasts[chunk]
        for token in range(start, last + 1):
            place = 4 if start == last else 1 if token == start else 3 if token == last else 2
            total = 0.0
            for logit in logits[token]:
                total += np.exp(logit - logits[token, place])
            least[chunk] = min(least[chunk], 1 / total)
    return least
