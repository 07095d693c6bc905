"""Labelled trees in spaCy."""

import pickle
import re

import nltk
import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from spacy import displacy
from spacy.tokens import Doc, DocBin

from tests.conftest import FIXTURES
from tests.support.pipelines import ANY_TEXT, RELOADS, pipeline, strings, texts
from vgnsl_plugin import load_parser
from vgnsl_plugin.parsers.labelled import LabelledParser, PhraseArrays
from vgnsl_plugin.pipeline import doc_trees, register_extensions
from vgnsl_plugin.text.tokenizer import tokenize

TEXT = "Cats in red t-shirts nap. Yes"
TREES = {
    "Cats in red t-shirts nap .": "S 0 6, NP 0 4, NP 0 1, PP 1 4, NP 2 4, VP 4 5",
    "Yes": "INTJ 0 1",
}
STRINGS = [
    "(S (NP (NP (XX Cats)) (PP (XX in) (NP (XX red) (XX t) (XX -) (XX shirts)))) (VP (XX nap)) "
    "(XX .))",
    "(INTJ (XX Yes))",
]
PHRASES = [
    *[("S", 0, 8, 0.167), ("NP", 0, 6, 0.25), ("NP", 0, 1, 1.0), ("PP", 1, 6, 0.333)],
    *[("NP", 2, 6, 0.5), ("VP", 6, 7, 1.0), ("INTJ", 8, 9, 1.0)],
]


class Scripted(LabelledParser):
    """Gives `TREES`. A phrase of n words has confidence 1/n."""

    labels = ("S", "NP", "PP", "VP", "INTJ")
    to_state = from_state = None

    def phrases(self, sentences, spans=None):
        rows = [
            (index, int(start), int(end), self.labels.index(label))
            for index, words in enumerate(sentences)
            for label, start, end in map(str.split, TREES[" ".join(words)].split(","))
        ]
        sentence, start, end, label = np.array(rows).T
        return PhraseArrays(sentence, start, end, label, 1 / (end - start), None)


def scripted(language="en"):
    nlp = pipeline(language=language)
    nlp.get_pipe("vgnsl_parser")._adopt(Scripted())
    return nlp


def described(doc):
    spans = doc.spans["constituents"]
    return strings(doc), [(s.label_, s.start, s.end, s._.confidence) for s in spans]


@pytest.fixture(scope="module")
def nlp():
    return scripted()


@pytest.fixture(scope="module")
def bundled():
    return pipeline("phrases_en")


def test_labels_are_where_benepar_has_them(nlp):
    doc = nlp(TEXT)
    assert described(doc) == (STRINGS, PHRASES)
    sentence = next(doc.sents)
    noun_phrases = [span for span in sentence._.constituents if "NP" in span._.labels]
    assert texts(noun_phrases) == ["Cats in red t-shirts", "Cats", "red t-shirts"]
    assert texts(sentence._.children) == ["Cats in red t-shirts", "nap", "."]
    assert (doc[0]._.labels, doc[1]._.labels, doc[0]._.parent) == (("NP",), (), doc[:6])
    assert (doc[0]._.parse_string, doc[1]._.parse_string) == ("(NP (XX Cats))", "(XX in)")
    tree = doc[1:6]._.tree
    assert (tree.labels, tree.label_confidences) == ([("PP", 0, 5), ("NP", 1, 5)], [0.333, 0.5])
    for span in [*sentence._.constituents, doc[8:]]:
        assert span._.to_nltk() == nltk.Tree.fromstring(span._.parse_string)


@pytest.mark.parametrize("language", ["en", "xx"])  # spaCy has no chunker for the second
def test_noun_chunks_are_the_base_noun_phrases(language):
    nlp = scripted(language)
    doc = nlp(TEXT)
    for same in (doc, doc.copy(), Doc(nlp.vocab).from_bytes(doc.to_bytes())):
        assert [(c.text, c.label_) for c in same.noun_chunks] == [
            ("Cats", "NP"),
            ("red t-shirts", "NP"),
        ]
    assert texts(doc[1:].noun_chunks) == ["red t-shirts"]
    with pytest.raises((ValueError, NotImplementedError), match="E029|E894"):
        list(nlp.make_doc(TEXT).noun_chunks)


def test_a_dependency_parsers_chunks_are_left_alone(nlp):
    words = ["Cats", "in", "red", "t-shirts", "nap", "."]
    deps = ["nsubj", "prep", "amod", "dep", "ROOT", "punct"]
    doc = Doc(nlp.vocab, words, heads=[4, 0, 3, 1, 4, 4], deps=deps, pos=["NOUN"] * 6)
    assert texts(nlp(doc).noun_chunks) == ["Cats"]


def test_an_unlabelled_model_takes_labels_and_chunks_away(nlp):
    doc = pipeline().get_pipe("vgnsl_parser")(nlp(TEXT))
    assert set(doc.spans) == {"constituents"} and doc[:8]._.labels == ("X",)
    with pytest.raises(ValueError, match="E029"):
        list(doc.noun_chunks)


def test_displacy_shows_labels_and_no_links(nlp):
    html = displacy.render(nlp(TEXT), style="span", options={"spans_key": "constituents"})
    assert {*Scripted.labels} <= {*re.findall(r">\s*([A-Z]+)\s*<", html)}
    assert "href" not in html and "0.5" not in re.sub("<[^>]*>", "", html)


@pytest.mark.parametrize("options", [{}, {"options": {"spans_key": "constituents"}}])
def test_displacy_draws_each_sentence_with_its_own_phrases(nlp, options):
    sentences = list(nlp(TEXT).sents)
    html = displacy.render(sentences, style="span", **options)
    assert re.findall(r">\s*([A-Z]+)\s*<", html) == [label for label, *_ in PHRASES]
    last = displacy.render(sentences[1], style="span", **options)
    assert re.sub("<[^>]*>", " ", last).split() == ["Yes", "INTJ"]


def test_displacy_still_draws_its_own_default_group(nlp):
    doc = nlp(TEXT)
    doc.spans["sc"] = [doc.char_span(0, 4, label="ANIMAL")]
    assert re.findall(r">\s*([A-Z]+)\s*<", displacy.render(doc, style="span")) == ["ANIMAL"]


@pytest.mark.parametrize("reload", RELOADS)
def test_labels_survive_every_round_trip(nlp, reload):
    assert described(reload(nlp(TEXT))) == (STRINGS, PHRASES)


def test_merging_keeps_a_phrase_that_becomes_one_token(nlp):
    doc = nlp(TEXT)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:6])
    doc = pickle.loads(pickle.dumps(doc))
    assert doc[1:3]._.parse_string == "(PP (XX in) (NP (XX red_t-shirts)))"
    assert (doc[2:3]._.confidence, texts(doc.noun_chunks)) == (0.5, ["Cats", "red t-shirts"])


def test_docs_of_both_layouts_can_be_joined(nlp):
    plain = pipeline().get_pipe("vgnsl_parser")(nlp.make_doc("a b"))
    assert strings(Doc.from_docs([plain, nlp(TEXT)])) == ["(X (XX a) (XX b))", *STRINGS]


@pytest.mark.usefixtures("no_extensions")
def test_the_stored_sample_is_read_without_a_pipeline_and_a_newer_layout_is_refused():
    register_extensions()
    (doc,) = DocBin().from_disk(FIXTURES / "spacy_v2/docs.spacy").get_docs(spacy.vocab.Vocab())
    newer = doc.copy()
    assert described(doc) == (STRINGS, PHRASES)
    newer.spans["constituents_v3"] = []
    with pytest.raises(ValueError, match="newer format"):
        strings(newer)


def test_the_bundled_model_gives_its_own_trees_in_any_process_or_copy(bundled, tmp_path):
    captions = ["A small dog sleeps on a red sofa.", "Two men on a bench", "Birds"]
    expected = list(map(str, load_parser("phrases_en").parse(list(map(tokenize, captions)))))
    bundled.to_disk(tmp_path)
    sourced = spacy.blank("en")
    sourced.add_pipe("vgnsl_parser", source=bundled)
    for docs in (
        spacy.load(tmp_path).pipe(captions, n_process=2, batch_size=2),
        pickle.loads(pickle.dumps(bundled)).pipe(captions),
        sourced.pipe(captions),
    ):
        docs = list(docs)
        trees = [tree for doc in docs for tree in strings(doc)]
        assert [re.sub(r"\([^\s()]+ ([^\s()]+)\)", r"(XX \1)", tree) for tree in trees] == expected
        assert trees[0].startswith("(S (NP (DT A) (JJ small) (NN dog))")
        assert texts(docs[0].noun_chunks) == ["A small dog", "a red sofa"]


@given(ANY_TEXT)
@settings(max_examples=150)
def test_any_text_gets_well_formed_labelled_trees(bundled, text):
    doc = bundled(text)
    for sentence in doc.sents:
        tree = nltk.Tree.fromstring(sentence._.parse_string)
        labels = [span._.labels[0] for span in sentence._.constituents if span._.labels]
        assert [node.label() for node in tree.subtrees(lambda t: t.height() > 2)] == labels


def test_without_dependencies_a_chunk_is_an_np_with_none_inside_but_a_possessor():
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": str(FIXTURES / "formats/parser-v1/phrases")})
    doc = nlp("the king of Spain's hat on a girl's lap at Joe's")
    spans = [(0, 14), (0, 6), (0, 5), (0, 2), (3, 4), (7, 11), (7, 10), (12, 14)]
    doc_trees.store(doc, "constituents", spans, [1.0] * len(spans), ["NP"] * len(spans))
    assert texts(doc.noun_chunks) == ["the king of Spain's hat", "a girl's lap", "Joe's"]
