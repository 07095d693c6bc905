"""The models that ship. The scores in their cards are checked where the gold trees are at hand."""

import re

import pytest
import spacy

from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers.loading import BUNDLED, bundled_names

SCORE_ROW = re.compile(r"^\| `(\S+_trees\.txt)` \|.*\| ([\d.]+) \| ([\d.]+) \|$", re.M)


def test_they_stay_small():
    grammars = [f"grammar_{name}" for name in ("coco", "de", "en", "fr")]
    assert bundled_names() == [*grammars, "phrases_en", "vgnsl_hi", "vgnsl_regions"]
    sizes = {n: sum(f.stat().st_size for f in (BUNDLED / n).iterdir()) for n in bundled_names()}
    assert max(sizes.values()) < 10e6
    assert sum(sizes.values()) < 23e6


@pytest.mark.parametrize(
    ("language", "text", "phrases", "concrete", "abstract"),
    [
        (
            "en",
            "A black and white dog is chasing a ball.",
            {"black and white", "A black and white dog", "is chasing a ball", "a ball"},
            "dog",
            "is",
        ),
        ("de", "Ein Hund läuft über eine Wiese.", {"Ein Hund", "über eine Wiese"}, "Hund", "eine"),
        ("fr", "Un chien court sur la plage.", {"Un chien", "sur la plage"}, "chien", "Un"),
    ],
)
def test_the_pipelines_language_chooses_a_grammar(language, text, phrases, concrete, abstract):
    nlp = spacy.blank(language)
    parser = nlp.add_pipe("vgnsl_parser").parser
    doc = nlp(text)
    assert parser.language == language
    assert phrases <= {span.text for span in doc.spans["constituents"] if span._.confidence > 0.5}
    concreteness = {token.text: token._.concreteness for token in doc}
    assert concreteness[concrete] > concreteness[abstract]


@pytest.mark.parametrize("name", bundled_names())
def test_a_card_gives_the_scores_of_the_weights_beside_it(name, real_data):
    rows = SCORE_ROW.findall((BUNDLED / name / "MODEL_CARD.md").read_text())
    assert rows
    for file, *stated in rows:
        gold = read_trees(real_data / file)
        trees = load_parser(name).parse([tree.tokens for tree in gold])
        scores = [score_trees(gold, trees, convention)["f1"] for convention in ("vgnsl", "pcfg")]
        assert scores == pytest.approx(list(map(float, stated)), abs=0.06)
