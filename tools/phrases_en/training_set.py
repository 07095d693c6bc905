"""The student's training sentences, each with what the teachers and the example trees say of it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import spacy
from spacy.tokens import Doc, DocBin
from texts import LABELS, OURS, example_trees, is_clean

from vgnsl_plugin import Tree, read_trees
from vgnsl_plugin.parsers.charts import cell, chart_offsets
from vgnsl_plugin.systems.labeller.examples import to_targets
from vgnsl_plugin.systems.labeller.prompts import make_prompts
from vgnsl_plugin.text.compounds import split_compounds
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.sentences import sentence_starts
from vgnsl_plugin.text.tokenizer import regroup
from vgnsl_plugin.trees.escaping import unescape

SHARES = {"long_captions": 1, "masc": 1, "gum": 1, "prompts": 0.7, "coco": 0.5}
"""The sources with dependencies, and how much of each an epoch takes."""
MADE_UP_SHARE = 0.2
"""The same for made-up prompts. No other source has so small a share."""
OUTSIDE, FIRST, INSIDE, LAST, ONLY = range(5)
"""A token's place in its noun chunk."""

_HELD_OUT, _LONGEST, _MADE_UP = 900, 100, 30_000


@dataclass
class Sentence:
    """`tokens` are spaCy's, so a hyphenated word is several. What is not known is None."""

    tokens: list[str]
    share: float
    tags: list[str | None] | None = None  # "NN NOUN": the fine tag and the part of speech
    heads: list[int] | None = None  # a root is its own head
    relations: list[str | None] | None = None
    chunks: list[int] | None = None
    fenceposts: Sequence[int] | None = None  # the tokens at which the chart's words start and end
    chart: np.ndarray | None = None  # Shape: (cells,); each span's label, or -1


def training_set(data: Path, work: Path) -> tuple[list[Sentence], list[Tree], int]:
    """The sentences, the example trees that are held out of them, and the number of examples."""
    rng = random.Random(0)
    prose, captions = example_trees(data)
    held_out = rng.sample(prose + captions, _HELD_OUT)
    taught = {n: read_trees(work / f"{n}_trees.txt") for n in ("coco", "prompts", "long_captions")}
    tags = read_trees(OURS / "tag_trees.txt")
    made_up = make_prompts([*taught["coco"], *taught["prompts"]], tags, _MADE_UP, rng)

    # An example tree overrules a teacher's tree of the same words.
    charts = {}
    for trees, share in [
        (made_up, MADE_UP_SHARE),
        (taught["coco"], 0.3),
        (taught["prompts"], 0.7),
        (taught["long_captions"] + tags + captions + prose, 1),
    ]:
        charts |= {words: (chart, share) for words, chart in _charts(trees)}
    for words, _ in _charts(held_out):
        charts.pop(words, None)

    sentences, vocab, used = [], spacy.blank("en").vocab, set()
    for name, share in SHARES.items():
        for doc in DocBin().from_disk(work / f"{name}.spacy").get_docs(vocab):
            for sentence, words, fenceposts in _sentences_of(doc, share):
                if (body := tuple(words[: body_length(words)])) in charts:
                    sentence.chart, sentence.fenceposts = (
                        charts[body][0],
                        fenceposts[: len(body) + 1],
                    )
                    used.add(body)
                sentences.append(sentence)
    sentences += _tag_lists(sentences, tags, rng)
    for words, (chart, share) in charts.items():
        if words not in used:
            tokens, fenceposts = split_compounds(words)
            sentences.append(Sentence(tokens, share, fenceposts=fenceposts, chart=chart))
    return sentences, held_out, len({tuple(tree.tokens) for tree in prose + captions + tags})


def _charts(trees: Sequence[Tree]) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    targets = to_targets(trees, LABELS)
    for words, (i, j) in zip(targets.tokens, pairwise(chart_offsets(targets.lengths))):
        yield tuple(map(unescape, words)), targets.labels[i:j]


def _sentences_of(doc: Doc, share: float) -> Iterator[tuple[Sentence, list[str], list[int]]]:
    """The doc as our splitter divides it; and each sentence's words, with their fenceposts."""
    places = [OUTSIDE] * len(doc)
    for chunk in doc.noun_chunks:
        inner = [INSIDE] * (len(chunk) - 2)
        places[chunk.start : chunk.end] = [FIRST, *inner, LAST] if len(chunk) > 1 else [ONLY]
    words, extents = regroup(doc, 0, [token.text for token in doc])
    extents = extents or [(i, i + 1) for i in range(len(doc))]
    starts = [doc[i].idx for i, _ in extents]
    ends = [start + len(word) for start, word in zip(starts, words)]
    for first, last in pairwise([0, *sentence_starts(words, doc.text, starts, ends), len(words)]):
        tokens = [doc[i] for extent in extents[first:last] for i in range(*extent)]
        index = {token.i: at for at, token in enumerate(tokens)}
        roots = [at for at, t in enumerate(tokens) if t.head == t or t.head.i not in index]
        if not tokens or len(tokens) > _LONGEST or not is_clean(words[first:last]):
            continue
        heads = [index.get(token.head.i, 0) for token in tokens]
        relations: list[str | None] = [token.dep_ for token in tokens]
        # Where the teacher saw several sentences in one of ours, the later ones join the first.
        main = next((at for at in roots if not tokens[at].is_punct), roots[0])
        for at in roots:
            joined = "appos" if places[tokens[at].i] else "punct" if tokens[at].is_punct else "conj"
            heads[at], relations[at] = main, "ROOT" if at == main else joined
        tags: list[str | None] = [f"{token.tag_} {token.pos_}" for token in tokens]
        chunks = [places[token.i] for token in tokens]
        fenceposts = np.cumsum([0, *(j - i for i, j in extents[first:last])]).tolist()
        sentence = Sentence([t.text for t in tokens], share, tags, heads, relations, chunks)
        yield sentence, words[first:last], fenceposts


def _tag_lists(sentences: list[Sentence], tags: list[Tree], rng: random.Random) -> list[Sentence]:
    """Lone phrases, as in headings and bullets, and prompts: captions among comma-separated tags.

    The teacher reads such lists poorly, so they are put together from parts that it has parsed.
    """
    captions = [_cut(s, 0, body_length(s.tokens)) for s in sentences if s.share < 1]
    captions = [caption for caption in captions if caption and len(caption.tokens) < 25]
    ours = [_from_tag(tree) for tree in tags if tree.labels[0][0] in ("NP", "ADJP")]
    chunks = [chunk for sentence in sentences[::3] for chunk in _plain_chunks(sentence, rng)]

    def tag() -> Sentence:
        return rng.choice(chunks if rng.random() < 0.7 else ours)

    made = []
    for _ in range(_MADE_UP):
        first = rng.choice(captions) if rng.random() < 0.6 else tag()
        made.append(_listed([first, *(tag() for _ in range(rng.choice([1, 1, 2, 2, 3, 5, 8])))]))
    for chunk in rng.sample(chunks, _MADE_UP // 2):
        if len(chunk.tokens) < 5 and not {"-", ",", "and"} & {*chunk.tokens}:
            size = len(chunk.tokens)
            chart = np.full(cell(0, size + 1), -1, np.int16)
            chart[cell(0, size)] = LABELS.index("NP")
            made.append(replace(chunk, share=0.3, fenceposts=range(size + 1), chart=chart))
    return made


def _cut(sentence: Sentence, start: int, end: int) -> Sentence | None:
    """Those tokens as a sentence of their own, if exactly one of them has its head elsewhere."""
    heads = [head - start for head in sentence.heads[start:end]]
    roots = [at for at, head in enumerate(heads) if head == at or not 0 <= head < end - start]
    if len(roots) != 1:
        return None
    relations, own = sentence.relations[start:end], slice(start, end)
    heads[roots[0]], relations[roots[0]] = roots[0], "ROOT"
    return Sentence(
        sentence.tokens[own], 1, sentence.tags[own], heads, relations, sentence.chunks[own]
    )


def _plain_chunks(sentence: Sentence, rng: random.Random) -> Iterator[Sentence]:
    """The chunks of a few words with no possessor, most of them without their determiner."""
    start = 0
    for at, place in enumerate(sentence.chunks):
        start = at if place in (FIRST, ONLY) else start
        if place in (LAST, ONLY) and sentence.tags[at].endswith("NOUN") and at - start < 6:
            start += start < at and sentence.relations[start] == "det" and rng.random() < 0.7
            chunk = _cut(sentence, start, at + 1)
            if chunk and "poss" not in chunk.relations and chunk.tokens[0].isalnum():
                chunk.chunks[0] = FIRST if start < at else ONLY
                yield chunk


def _from_tag(tree: Tree) -> Sentence:
    """A tag of ours. Only a flat noun phrase's head is known: its last word."""
    tokens = split_compounds(tree.tokens)[0]
    last, is_noun = len(tokens) - 1, tree.labels[0][0] == "NP"
    if len(tree.labels) > 1:
        return _from_tag(
            replace(tree, tokens=tree.tokens[: tree.labels[1][2]], labels=tree.labels[:1])
        )
    noun = "NNS NOUN" if tokens[-1].endswith("s") else "NN NOUN"
    chunks = ([FIRST, *[INSIDE] * (last - 1), LAST] if last else [ONLY]) if is_noun else []
    tags = [*[None] * last, noun if is_noun else "JJ ADJ"]
    return Sentence(
        tokens,
        1,
        tags,
        [last] * len(tokens),
        [*[None] * last, "ROOT"],
        chunks or [OUTSIDE] * len(tokens),
    )


def _listed(items: list[Sentence]) -> Sentence:
    """The items with commas between them. Each later one is in apposition to the first."""
    whole, root = Sentence([], MADE_UP_SHARE, [], [], [], []), items[0].relations.index("ROOT")
    for item in items:
        if whole.tokens:
            whole.tokens += [","]
            whole.tags += [", PUNCT"]
            whole.heads += [root]
            whole.relations += ["punct"]
            whole.chunks += [OUTSIDE]
        offset, own_root = len(whole.tokens), item.relations.index("ROOT")
        whole.tokens += item.tokens
        whole.tags += item.tags
        whole.heads += [head + offset for head in item.heads]
        whole.relations += item.relations
        whole.chunks += item.chunks
        if offset:
            whole.heads[offset + own_root] = root
            whole.relations[offset + own_root] = "appos" if item.chunks[own_root] else "amod"
    return whole
