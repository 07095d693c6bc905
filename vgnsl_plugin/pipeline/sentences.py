"""Splitting a doc into sentences. Tokens whose `is_sent_start` is already set keep it.

No sentence is started inside an entity, such as "Panic! At The Disco".
"""

from itertools import accumulate, pairwise

from spacy.attrs import DEP, SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from vgnsl_plugin.text.markup import BREAK
from vgnsl_plugin.text.sentences import may_split, sentence_starts
from vgnsl_plugin.trees.tree import Span

_SENTENCIZER = Sentencizer()


def find_sentences(doc: Doc, texts: list[str]) -> list[Span]:
    """Half-open token offsets of the doc's sentences. `texts` are its tokens' texts."""
    if _is_settled(doc):
        return [(sentence.start, sentence.end) for sentence in doc.sents]
    marked = [0]
    if doc.has_annotation(SENT_START):
        marked = [sentence.start for sentence in doc.sents]
    elif not may_split(texts, "".join(texts)):  # most captions
        return [(0, len(texts))]
    starts = []
    for start, end in pairwise([*marked, len(doc)]):
        starts.append(start)
        if may_split(texts[start:end], "".join(texts[start:end])):
            found = [doc[index] for index in _starts_within(doc, texts, start, end)]
            starts += [t.i for t in found if t.is_sent_start is None and t.ent_iob_ != "I"]
    return list(pairwise([*starts, len(doc)]))


def _is_settled(doc: Doc) -> bool:
    return doc.has_annotation(SENT_START, require_complete=True) or doc.has_annotation(DEP)


def _starts_within(doc: Doc, texts: list[str], start: int, end: int) -> list[int]:
    spaced = [texts[token.i] + token.whitespace_ for token in doc[start:end]]
    offsets = [0, *accumulate(map(len, spaced))]
    indices = [index for index in range(start, end) if not texts[index].isspace()]
    words, starts = [texts[index] for index in indices], [offsets[i - start] for i in indices]
    ends = [offset + len(word) for offset, word in zip(starts, words)]
    found = sentence_starts(words, "".join(spaced), starts, ends)
    return [_with_markup(doc, texts, indices[at - 1], indices[at]) for at in found]


def _with_markup(doc: Doc, texts: list[str], before: int, word: int) -> int:
    """Where a sentence starts, with the markup before its first `word`, such as a list's marker.

    `before` is the last word of the sentence before, which keeps the markup that touches it.
    """
    start = word
    for index in range(word - 1, before, -1):
        if doc[index].is_space or BREAK in texts[index]:
            break
        if doc[index - 1].whitespace_ or doc[index - 1].is_space:
            start = index
    return start


def set_sentences(doc: Doc, sentences: list[Span]) -> None:
    """Set `is_sent_start` on the tokens that don't have it yet."""
    if not _is_settled(doc):
        is_start = [False] * len(doc)
        for start, _ in sentences:
            is_start[start] = True
        _SENTENCIZER.set_annotations([doc], [is_start])
