"""A head-final grammar is the mirror image of a head-initial one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import train
from tests.support.grammar import CAPTIONS, DEMO, GOLD, TINY, by_span, evidence_of, spans_of
from vgnsl_plugin import Tree, load_parser
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers.charts import indicator_charts
from vgnsl_plugin.parsers.trivial import TrivialParser
from vgnsl_plugin.systems.grammar import bonuses, boundaries, revisions
from vgnsl_plugin.text.punctuation import body_length

BONUSES = [
    *[bonuses.Overlap, bonuses.RightEdge, bonuses.LeftEdge, bonuses.Guided],
    *[boundaries.Boundary, boundaries.Chunk, boundaries.Standalone, boundaries.Punctuation],
    *[revisions.Opening, revisions.Deletion, revisions.Symmetry],
]
WORDS = st.lists(st.sampled_from("aabc,"), max_size=6).map(lambda words: ["a", *words, "d"])


def backwards(tokens):
    """The words in reverse order. Final punctuation stays last, as in head-final languages."""
    length = body_length(tokens)
    return [*reversed(tokens[:length]), *tokens[length:]]


def mirrored(tree):
    n = body_length(tree.tokens)
    spans = [(n - j, n - i) if j <= n else (i, j) for i, j in tree.spans if j <= n or i == 0]
    return Tree.from_spans(backwards(tree.tokens), spans)


@given(st.lists(WORDS, min_size=2, max_size=8))
def test_every_bonus_is_mirrored(captions):
    drafts = TrivialParser("random").parse(captions)
    initial = evidence_of([[*caption, "."] for caption in captions])
    final = evidence_of([[*reversed(caption), "."] for caption in captions])
    final.table.mirrored = True
    initial.guide, final.guide = TrivialParser("right"), TrivialParser("left")
    for evidence, trees in ((initial, drafts), (final, map(mirrored, drafts))):
        evidence.drafts = indicator_charts([tree.spans for tree in trees], evidence.table.lengths)
    for bonus in BONUSES:
        charts = [bonus(1).values(evidence) for evidence in (initial, final)]
        for index, n in enumerate(map(len, captions)):
            ours, theirs = by_span(charts[0], initial, index), by_span(charts[1], final, index)
            expected = [ours.get(span, 0) for span in spans_of(n)]
            found = [theirs.get((n - j, n - i), 0) for i, j in spans_of(n)]
            assert found == pytest.approx(expected, abs=1e-5), bonus


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Grammars of the demo corpus written backwards, for each direction."""
    folder = tmp_path_factory.mktemp("backwards")
    lines = (DEMO / "train_caps.txt").read_text().splitlines()
    text = "".join(" ".join(backwards(line.split())) + "\n" for line in lines)
    (folder / "captions.txt").write_text(text)
    data = {"captions": folder / "captions.txt", "features": DEMO / "train_ims.npy"}
    settings = TINY | {"train_data_path": data, "model.drafts.count": 1}
    settings |= {"trainer.optimizer.lr": 0.03, "model.drafts.training.optimizer.lr": 0.03}
    for direction in ("initial", "final", "auto"):
        train(folder / direction, settings | {"model.head_direction": direction}, config="grammar")
    return folder


def test_a_head_final_corpus_needs_the_final_direction_and_auto_finds_it(runs):
    gold = list(map(mirrored, GOLD))
    sentences = [tree.tokens for tree in gold]
    for part in ("model.tar.gz", "stages/guide"):
        wrong, right = (
            score_trees(gold, load_parser(runs / name / part).parse(sentences))["f1"]
            for name in ("initial", "final")
        )
        assert right > wrong + 2
    final, auto = load_parser(runs / "final"), load_parser(runs / "auto")
    assert np.array_equal(auto.arrays["log_rules"], final.arrays["log_rules"])


def test_a_stored_head_final_grammar_takes_constraints(runs):
    parser, tokens = load_parser(runs / "final/model.tar.gz"), backwards(CAPTIONS[0])
    for start in range(len(tokens) - 2):
        (tree,) = parser.parse_constrained([tokens], [[(start, start + 2)]])
        assert tree.tokens == tokens and (start, start + 2) in tree.spans
    (tree,) = parser.parse([["dog", "(", "a", "red", ")", "a", "."]])
    assert {(0, 6), (1, 5), (2, 4)} <= {*tree.spans}
