"""Keeping a tree's spans on their words when the doc's tokens are merged or split.

spaCy leaves a span group's token offsets as they were, so that they point at other words or past
the end, and the doc can no longer be saved. Their character offsets stay right.
"""

import struct
from bisect import bisect_left, bisect_right
from itertools import pairwise

import srsly
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc, SpanGroup

from vgnsl_plugin.trees.tree import PHRASE_LABEL

# A span in `SpanGroup.to_bytes`: id, kb_id, label, start, end, start_char, end_char.
_STORED_SPAN = struct.Struct(">QQQllll")


def refit(group: SpanGroup) -> None:
    """Move the spans to the doc's tokens, and drop the phrases that start or end inside a token.

    A sentence widens to whole tokens instead, and joins the one before if they share a token.
    """
    first_characters = group.doc.to_array(IDX)
    starts = first_characters.tolist()
    ends = (first_characters + group.doc.to_array(LENGTH)).tolist()
    # Through bytes, since spaCy refuses to give out a span that ends past the last token.
    stored = srsly.msgpack_loads(group.to_bytes())
    old = [span for span in map(_STORED_SPAN.unpack, stored["spans"]) if span[5] < span[6]]
    if all(j <= len(ends) and (starts[i], ends[j - 1]) == (a, b) for *_, i, j, a, b in old):
        return
    unlabelled = group.doc.vocab.strings.add(PHRASE_LABEL)
    spans: list[list[int]] = []
    sentence: list[int] = []
    joined: list[list[int]] = []
    sentence_end = 0
    for *names, _, _, first, last in sorted(old, key=lambda span: (span[5], -span[6])):
        start, end = bisect_right(starts, first) - 1, bisect_left(ends, last) + 1
        if first >= sentence_end:
            sentence_end = last
            if sentence and start < sentence[-1]:
                sentence[-1] = end
                joined.append(sentence)
            else:
                spans.append(sentence := [*names, start, end])
            continue
        is_phrase = end - start > 1 or names[2] != unlabelled
        if is_phrase and (starts[start], ends[end - 1]) == (first, last):
            spans.append([*names, start, end])
    for *_, start, end in joined:
        spans = _divided(spans, group.doc, start, end)
    stored["spans"] = [_STORED_SPAN.pack(*s, starts[s[3]], ends[s[4] - 1]) for s in spans]
    group.from_bytes(srsly.msgpack_dumps(stored))


def _divided(spans: list[list[int]], doc: Doc, start: int, end: int) -> list[list[int]]:
    """Divide a joined sentence wherever spaCy, which follows the dependencies, still starts one."""
    cuts = [token.i for token in doc[start + 1 : end] if token.is_sent_start]
    if not cuts:
        return spans
    *names, _, _ = next(span for span in spans if span[3] == start)
    kept = [span for span in spans if not any(span[3] < cut < span[4] for cut in cuts)]
    sentences = [[*names, i, j] for i, j in pairwise([start, *cuts, end])]
    return sorted(sentences + kept, key=lambda span: (span[3], -span[4]))
