"""Small settings and corpora for the grammar's tests."""

import numpy as np

from tests.conftest import FIXTURES
from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.systems.grammar.bonuses import Evidence
from vgnsl_plugin.systems.grammar.spans import SpanTable
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import WordList

DEMO = FIXTURES / "demo"
GOLD = read_trees(DEMO / "dev_trees.txt")
CAPTIONS = [tree.tokens for tree in GOLD]
TINY = {
    "model.nonterminals": 8,
    "model.preterminals": 8,
    "model.embedding_dim": 16,
    "model.guide.model.embedding_dim": 16,
    "model.guide.training.num_epochs": 1,
    "model.drafts.count": 2,
    "trainer.num_epochs": 1,
}


def f1(model):
    return score_trees(GOLD, load_parser(model).parse(CAPTIONS))["f1"]


def evidence_of(captions, image_rows=None):
    words = WordList(sorted({token.lower() for caption in captions for token in caption}))
    ids, offsets = words.encode(captions)
    table = SpanTable(ids, offsets[:-1], np.array([body_length(c) for c in captions]), words.size)
    rows = np.zeros(len(captions), np.int64) if image_rows is None else np.array(image_rows)
    return Evidence(Corpus(source="captions", captions=captions, image_rows=rows), table)


def spans_of(length):
    return [(i, j) for j in range(2, length + 1) for i in range(j - 1)]


def by_span(charts, evidence, caption):
    """The values that aren't 0."""
    base, length = evidence.table.bases[caption], evidence.table.lengths[caption]
    values = {(i, j): charts[base + j * (j - 1) // 2 + i] for i, j in spans_of(length)}
    return {span: value for span, value in values.items() if value}
