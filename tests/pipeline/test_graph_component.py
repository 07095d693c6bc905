"""`vgnsl_graph` and `doc._.scene_graph`."""

import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from tests.conftest import FIXTURES
from vgnsl_plugin.graphs import Offsets, scene_graphs

TEXTS = ["A red kettle stands on a stove. It has no lid.", "", "Two dogs chase a t-shirt."]


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_graph")
    return nlp


def plain(value):
    """Nested tuples, with characters in place of spans."""
    if isinstance(value, Span):
        return Offsets(value.start_char, value.end_char)
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def parts(graphs):
    return [plain((g.text, g.objects, g.attributes, g.relations)) for g in graphs]


def assert_graphs(docs):
    assert parts(doc._.scene_graph for doc in docs) == parts(scene_graphs(TEXTS))


def test_the_ends_are_spans_of_the_doc(nlp):
    doc = nlp(TEXTS[0])
    relation = doc._.scene_graph.relations[0]
    assert (relation.subject_span, relation.object_span) == (doc[2:3], doc[6:7])
    assert [mention.chunk.text for mention in relation.subject.mentions] == ["A red kettle", "It"]
    assert doc._.scene_graph.to_sng_parser() == scene_graphs(TEXTS)[0].to_sng_parser()
    assert_graphs(map(nlp, TEXTS))


def test_the_graph_survives_a_docbin_and_other_processes(nlp):
    stored = DocBin(docs=nlp.pipe(TEXTS)).to_bytes()
    assert_graphs(DocBin().from_bytes(stored).get_docs(spacy.blank("en").vocab))
    assert_graphs(nlp.pipe(TEXTS, n_process=2, batch_size=1))
    assert_graphs(pickle.loads(pickle.dumps(doc)) for doc in nlp.pipe(TEXTS))


def test_the_pipeline_is_saved_and_loaded(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert_graphs(spacy.load(tmp_path).pipe(TEXTS))


def test_ends_follow_merged_tokens(nlp):
    doc = nlp(TEXTS[0])
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    relation = doc._.scene_graph.relations[0]
    assert (relation.subject_span.text, relation.object_span.text) == ("A red kettle", "stove")


def test_a_doc_that_was_not_read_has_no_graph(nlp):
    assert nlp.make_doc("A dog")._.scene_graph is None
    assert Doc.from_docs([*nlp.pipe(TEXTS)])._.scene_graph is None


def test_another_language_is_refused():
    with pytest.raises(ValueError, match="only English"):
        spacy.blank("de").add_pipe("vgnsl_graph")


def test_a_stored_graph_is_read_without_the_component():
    code = """import sys, spacy, vgnsl_plugin.pipeline
vgnsl_plugin.pipeline.register_extensions()
(doc,) = spacy.tokens.DocBin().from_disk(sys.argv[1]).get_docs(spacy.Vocab())
print(doc._.scene_graph.objects[0].name)"""
    command = [sys.executable, "-c", code, FIXTURES / "formats/graph-doc-v1.spacy"]
    assert subprocess.check_output(command, text=True) == "kettle\n"


def test_version_1_opens_and_a_later_one_is_refused(nlp):
    (doc,) = DocBin().from_disk(FIXTURES / "formats/graph-doc-v1.spacy").get_docs(nlp.vocab)
    graph = doc._.scene_graph
    assert str(graph) == "( kettle , is , red ) , ( kettle , stand on , stove )"
    assert [(e.name, e.negated) for e in graph.objects][1:] == [("stove", False), ("lid", True)]
    assert graph.relations[1].subject_span.text == "It"
    doc.spans["vgnsl_graph"].attrs["version"] = 2
    with pytest.raises(ValueError, match="newer"):
        _ = doc._.scene_graph
