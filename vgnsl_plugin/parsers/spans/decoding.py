"""From any scorer of spans to the labelled phrases of whole texts, with confidences."""

from collections.abc import Callable, Sequence

import numpy as np

from vgnsl_plugin.parsers.batches import check_tokenised
from vgnsl_plugin.parsers.constraints import constraint_charts, find_constraints
from vgnsl_plugin.parsers.labelled import POSSESSIVES, PhraseArrays, innermost_nouns
from vgnsl_plugin.parsers.spans.flat_trees import EVIDENCE, Decoded, Scores, decode, innermost
from vgnsl_plugin.parsers.spans.pieces import Pieces, to_pieces
from vgnsl_plugin.trees.escaping import escape
from vgnsl_plugin.trees.tree import PHRASE_LABEL, Span

Scorer = Callable[[Sequence[Sequence[str]], np.ndarray], Scores]

_PIECES_AT_ONCE = 128  # so that a batch's tables stay in the processor's cache


def find_phrase_arrays(
    scorer: Scorer,
    labels: Sequence[str],
    calibration: np.ndarray,
    sentences: Sequence[Sequence[str]],
    spans: Sequence[Sequence[Span]] | None = None,
) -> PhraseArrays:
    """`LabelledParser.phrases` for any scorer of spans. `calibration` has shape (`EVIDENCE`,)."""
    check_tokenised(sentences)
    pieces = to_pieces(sentences, find_constraints(sentences, spans))
    decoded = decode_pieces(scorer, pieces)
    phrases = assemble(pieces, decoded, calibrated(decoded.evidence, calibration), labels)
    return past_possessors(phrases, sentences, labels)


def past_possessors(
    phrases: PhraseArrays, sentences: Sequence[Sequence[str]], labels: Sequence[str]
) -> PhraseArrays:
    """Make `a girl's lap` the innermost NP, in place of the possessor `a girl's` within it."""
    possessive = np.array([not POSSESSIVES.isdisjoint(tokens) for tokens in sentences], bool)
    if "NP" not in labels or not possessive.any():
        return phrases
    rows = np.flatnonzero(possessive[phrases.sentence] & (phrases.label == labels.index("NP")))
    columns = (column[rows].tolist() for column in phrases[:3])
    nouns = [(n, i, j, sentences[n][j - 1]) for n, i, j in zip(*columns)]
    phrases.innermost[rows] = innermost_nouns(nouns)
    return phrases


def with_joins(labels: Sequence[str]) -> tuple[str, ...]:
    """The labels as brackets can hold them, and `X` for the phrases that join pieces."""
    return (*map(escape, labels), *[PHRASE_LABEL] * (PHRASE_LABEL not in labels))


def calibrated(evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Confidences (phrases,): the logistic function of `evidence` (phrases, ·) times `weights`."""
    logits = sum(column * weight for column, weight in zip(evidence.T, weights))
    return np.float32(0.5) + np.float32(0.5) * np.tanh(logits / np.float32(2))


def decode_pieces(scorer: Scorer, pieces: Pieces) -> Decoded:
    """The best flat tree of every piece, with offsets that count from the piece's start."""
    parts = [Decoded(np.empty((0, 3), int), np.empty(0, int), np.empty((0, EVIDENCE), "f"))]
    for first in range(0, len(pieces.tokens), _PIECES_AT_ONCE):
        batch = slice(first, first + _PIECES_AT_ONCE)
        tokens = pieces.tokens[batch]
        lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
        marks = constraint_charts(pieces.constraints[batch], lengths, binary=False)
        parts.append(decode(scorer(tokens, lengths), marks, lengths))
        parts[-1].spans[:, 0] += first
    return Decoded(*map(np.concatenate, zip(*parts)))


def assemble(
    pieces: Pieces, decoded: Decoded, confidence: np.ndarray, labels: Sequence[str]
) -> PhraseArrays:
    """The pieces' phrases in their texts. Final punctuation hangs from the root."""
    (piece, start, end), label = decoded.spans.T, decoded.labels
    texts, offsets, root_ends, cut_out = pieces.places.T
    roots = np.flatnonzero(np.diff(piece, prepend=-1))
    text, start, end = texts[piece], start + offsets[piece], end + offsets[piece]
    confidence[roots[cut_out > 0]] = 0
    bodies, end[roots] = end[roots], root_ends
    inner = innermost(text, start, end, label, len(labels))

    # A base NP never takes in the full stop: it stands once more, below the root.
    bare = inner[roots] & (bodies < root_ends) & (np.array(labels)[label[roots]] == "NP")
    if len(pieces.joins) or bare.any():
        at, none = roots[bare], np.zeros(len(pieces.joins), np.float32)
        joins = *pieces.joins.T, np.full(len(none), labels.index(PHRASE_LABEL)), none
        copies = text[at], start[at], bodies[bare], label[at], confidence[at]
        columns = list(
            map(np.concatenate, zip((text, start, end, label, confidence), copies, joins))
        )
        width = end.max(initial=0) + pieces.joins[:, 2].max(initial=0) + 1
        order = np.argsort((columns[0] * width + columns[1]) * width - columns[2], kind="stable")
        text, start, end, label, confidence = (column[order] for column in columns)
        inner = innermost(text, start, end, label, len(labels))
    return PhraseArrays(text, start, end, label, confidence, inner)
