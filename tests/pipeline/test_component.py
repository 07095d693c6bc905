"""The spaCy component's attributes, and the texts and pipelines that it must cope with."""

import os
import runpy
import signal
import subprocess
import sys
from itertools import pairwise

import nltk
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.cli.evaluate import evaluate
from spacy.tokens import Doc, DocBin, Span, Token
from spacy.training import Example
from spacy.util import ignore_error

from tests.conftest import ROOT
from tests.support.pipelines import ANY_TEXT, described, pipeline, strings, texts, toy_pipeline
from tests.support.samples import SAMPLES
from tests.support.toy_parser import ToyParser
from vgnsl_plugin import InputError, load_parser, read_trees
from vgnsl_plugin.parsers.base import LanguageWarning
from vgnsl_plugin.parsers.loading import bundled_names
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.trees.escaping import escape


@pytest.fixture(scope="module")
def nlp():
    return toy_pipeline()


@pytest.fixture(scope="module")
def default_nlp():
    return pipeline(None)


def test_benepars_attributes(nlp):
    doc = nlp("Cats chase mice")
    (sentence,) = doc.sents
    assert sentence._.parse_string == "(X (XX Cats) (X (XX chase) (XX mice)))"
    assert texts(sentence._.constituents) == [doc.text, "Cats", "chase mice", "chase", "mice"]
    assert texts(sentence._.children) == ["Cats", "chase mice"]
    assert list(doc[0:1]._.children) == []
    assert (sentence._.parent, doc[1:]._.parent, doc[2]._.parent) == (None, sentence, doc[1:])
    assert (sentence._.labels, doc[0:1]._.labels, doc[0]._.labels) == (("X",), (), ())
    assert doc[0]._.parse_string == doc[0:1]._.parse_string == "(XX Cats)"


def test_further_attributes(nlp):
    doc = nlp("Cats chase mice!")
    phrases = doc.spans["constituents"]
    assert [(p.start, p.end, p.label_) for p in phrases] == [(0, 4, "X"), (1, 4, "X"), (2, 4, "X")]
    assert [phrase._.confidence for phrase in phrases] == [0.25, 0.333, 0.5]
    assert doc[0:1]._.confidence is None
    assert [token._.concreteness for token in doc] == [0.4, 0.5, 0.4, None]
    tree = doc[1:]._.tree
    assert (tree.spans, tree.confidences) == ([(0, 3), (1, 3)], [0.333, 0.5])
    assert ">chase<" in tree._repr_svg_()
    for span in doc[:]._.constituents:
        assert span._.to_nltk() == nltk.Tree.fromstring(span._.parse_string)


def test_a_model_without_confidences_or_concreteness_gives_none():
    doc = pipeline()("a t-shirt dries")
    assert {phrase._.confidence for phrase in doc.spans["constituents"]} == {None}
    assert (doc[:]._.tree.confidences, doc[0]._.concreteness) == (None, None)


def test_what_was_not_parsed_says_so(nlp):
    with pytest.raises(ValueError, match="Not a constituent: 'Cats chase'"):
        _ = nlp("Cats chase mice")[:2]._.parse_string
    with pytest.raises(ValueError, match="no trees.*add_pipe"):
        _ = nlp.make_doc("Cats chase mice")[:]._.parse_string


@pytest.mark.parametrize(
    "sentences",
    [
        ["A cat naps.", "Why?!", '"It is tired," we say.'],
        ["Stop (now.)", "(Then go.)\n\n", "Fine.\n"],
        ["... and Mr. Fox ran"],
        ["A heading\n\n", "Its text\ngoes on.\r\n \r\n", "- an item\n\n* * *\n\n", "End\n\n"],
    ],
)
def test_a_blank_pipeline_gets_sentences(nlp, sentences):
    text = "".join(s if s.endswith("\n") else s + " " for s in sentences)
    assert texts(nlp(text).sents) == sentences


def test_only_unmarked_tokens_are_decided(nlp):
    doc = nlp.make_doc("Title A cat naps. It dreams. No. 5 wakes. Fine")
    doc[1].is_sent_start, doc[10].is_sent_start = True, False
    assert texts(nlp(doc).sents) == ["Title", "A cat naps.", "It dreams.", "No. 5 wakes.", "Fine"]
    assert all(sentence._.parent is None for sentence in doc.sents)
    assert doc.has_annotation("SENT_START", require_complete=True)


def test_given_tokens_boundaries_tags_and_entities_are_kept(nlp):
    doc = Doc(
        nlp.vocab,
        words=["New York", ".", "naps", "t", "-", "shirt"],
        sent_starts=[True, False, False, True, False, False],
        tags=["NNP", ".", "VBZ", "NN", "", "("],
        ents=["B-GPE", "O", "O", "O", "O", "O"],
    )
    doc.spans["mine"] = [doc[1:4]]
    before = doc.to_array(Doc._get_array_attrs()).tolist()
    assert strings(nlp(doc)) == [
        "(X (NNP New_York) (X (. .) (VBZ naps)))",
        "(X (NN t) (X (XX -) (-LRB- shirt)))",
    ]
    assert doc.to_array(Doc._get_array_attrs()).tolist() == before
    assert texts(doc.spans["mine"]) == [". naps t"]


def test_a_dependency_parse_gives_the_sentences(nlp):
    doc = Doc(nlp.vocab, words=list("abcd"), heads=[1, 1, 3, 3], deps=["x", "ROOT"] * 2)
    assert strings(nlp(doc)) == ["(X (XX a) (XX b))", "(X (XX c) (XX d))"]


def test_the_model_sees_whole_words_and_no_whitespace(nlp):
    doc = nlp("  my t-shirt\ndries\n")
    assert nlp.get_pipe("vgnsl_parser").parser.seen[-1] == [["my", "t-shirt", "dries"]]
    assert strings(doc) == ["(X (XX my) (X (X (XX t) (XX -) (XX shirt)) (XX dries)))"]
    assert texts(doc[:]._.children) == ["  ", "my", "t-shirt\ndries", "\n"]
    assert [phrase._.confidence for phrase in doc.spans["constituents"]] == [0.333, 0.5, 1.0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("\n", ["(X (XX _))"]),
        ("Hello", ["(X (XX Hello))"]),
        ("Hello\n", ["(X (XX Hello))"]),
        (" t-shirt", ["(X (XX t) (XX -) (XX shirt))"]),
        ("( a(b)c", ["(X (XX -LRB-) (XX a-LRB-b-RRB-c))"]),
    ],
)
def test_odd_texts(nlp, text, expected):
    doc = nlp(text)
    if "(b)" in text:
        doc = nlp(Doc(nlp.vocab, words=text.split()))
    assert strings(doc) == expected


@pytest.mark.parametrize("model", ["left", "right", None])
def test_thousands_of_tokens_without_a_full_stop(model):
    doc = pipeline(model)("a dog on grass " * 500)
    (sentence,) = doc.sents
    assert sentence._.parse_string.count("(XX") == 2000
    assert sum(1 for _ in sentence._.constituents) == 2 * 2000 - 1
    assert sentence._.to_nltk().label() == "X"


def merge(doc, retokenizer):
    retokenizer.merge(doc[0:2])


def split(doc, retokenizer):
    retokenizer.split(doc[3], ["ta", "ils"], heads=[(doc[3], 1), doc[2]])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([merge], "(X (XX Cats_chase) (X (XX long) (X (XX tails) (XX today))))"),
        ([split], "(X (XX Cats) (X (XX chase) (X (XX long) (X (XX ta) (XX ils) (XX today)))))"),
        ([merge, split], "(X (XX Cats_chase) (X (XX long) (X (XX ta) (XX ils) (XX today))))"),
    ],
)
@pytest.mark.parametrize("read_before", [False, True])
@pytest.mark.parametrize("loaded", [False, True])
def test_retokenising_never_leaves_a_stale_tree(nlp, changes, expected, read_before, loaded):
    doc = nlp("Cats chase long tails today")
    if loaded:
        doc = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    if read_before:
        assert strings(doc)
    with doc.retokenize() as retokenizer:
        for change in changes:
            change(doc, retokenizer)
    assert doc[texts(doc).index("long")]._.parent.text == "long tails today"
    assert strings(doc) == strings(doc.copy()) == [expected]
    assert doc[-2]._.parent._.confidence == 0.5
    nlp.get_pipe("vgnsl_parser")(doc)
    assert [token for s in doc.sents for token in s._.tree.tokens] == texts(doc)


@given(st.sets(st.integers(1, 13)))
def test_any_merges_keep_the_phrases_that_they_do_not_cut(default_nlp, kept):
    doc = default_nlp("A man in a t-shirt naps. His dog runs fast.")
    before = {(p.start_char, p.end_char) for p in doc.spans["constituents"]}
    with doc.retokenize() as retokenizer:
        for start, end in pairwise([0, *sorted(kept - {len(doc)}), len(doc)]):
            retokenizer.merge(doc[start:end])
    fitting = (doc.char_span(*characters) for characters in before)
    expected = {(s.start, s.end) for s in fitting if s is not None and len(s) > 1}
    expected |= {(sentence.start, sentence.end) for sentence in doc.sents}
    assert [(p.start, p.end) for p in doc.spans["constituents"]] == sorted(
        expected, key=lambda span: (span[0], -span[1])
    )
    assert [token for s in doc.sents for token in s._.tree.tokens] == texts(doc)


def test_a_span_made_into_a_doc_says_how_to_get_its_tree(nlp):
    sentence = list(nlp("Dogs nap. Cats chase mice.").sents)[1]
    with pytest.raises(ValueError, match=r"get_pipe\('vgnsl_parser'\)\(span.as_doc\(\)\)"):
        strings(sentence.as_doc())
    assert strings(nlp.get_pipe("vgnsl_parser")(sentence.as_doc())) == [sentence._.parse_string]


def test_benepar_first_keeps_its_attributes_for_its_docs(no_extensions):
    Span.set_extension("parse_string", getter=lambda span: "theirs")
    nlp = pipeline()
    assert strings(nlp("a b")) == ["(X (XX a) (XX b))"]
    assert nlp.make_doc("a b")[:]._.parse_string == "theirs"


def test_a_prefix_leaves_the_plain_names_to_benepar_and_to_other_parsers(no_extensions):
    nlp = pipeline(prefix="vgnsl_")
    Span.set_extension("parse_string", getter=lambda span: "theirs")  # no force, as in benepar
    nlp.add_pipe("vgnsl_parser", name="second", config={"model": "left", "prefix": "left_"})
    doc = nlp("a b c")
    assert set(doc.spans) == {"vgnsl_constituents", "left_constituents"}
    assert (doc[1]._.vgnsl_parent.text, doc[1]._.left_parent.text) == ("b c", "a b")
    assert doc[:]._.parse_string == "theirs"


def test_an_attribute_that_holds_a_users_data_is_not_taken_over(no_extensions):
    Token.set_extension("labels", default=None)
    with pytest.raises(ValueError, match=r"Token._.labels is already in use.*prefix"):
        pipeline()


def test_a_model_of_another_language_warns(tmp_path):
    save_parser(ToyParser(), tmp_path)
    with pytest.warns(UserWarning, match="'en' in a pipeline for 'de'.*allennlp train"):
        pipeline(str(tmp_path), "de")
    with pytest.warns(UserWarning, match="'en' in a pipeline for 'nl'"):
        pipeline(None, "nl")


@pytest.mark.parametrize(("language", "model"), [("en", "grammar_coco"), ("de", "grammar_de")])
@pytest.mark.filterwarnings("ignore:.*in a pipeline for")
def test_the_language_chooses_the_default_model_and_no_socket_opens(language, model, monkeypatch):
    monkeypatch.setattr("socket.socket", None)
    words = ["ein", "mann", "and", "a", "dog", "in", "einem", "park"]
    (expected,) = load_parser(model).parse([words])
    doc = pipeline(None, language)(" ".join(words))
    assert strings(doc) == [str(expected)]
    assert doc[:]._.tree.confidences == pytest.approx(expected.confidences, abs=6e-4)


def test_text_in_another_language_warns_once(recwarn):
    nlp = toy_pipeline()
    nlp("A dog naps on a red sofa.")
    assert not recwarn
    nlp("Ein Hund liegt auf dem Sofa.")
    list(nlp.pipe(["Собака спит на диване."]))
    assert [warning.category for warning in recwarn] == [LanguageWarning]


TORCH_IN_WORKERS = """
import sys, spacy, torch
torch.set_num_threads(2)
nlp = spacy.blank("en")
nlp.add_pipe("vgnsl_parser", config={"model": sys.argv[1]})
texts = ["a dog naps on the grass"] * 200
torch.ones(1 << 20).exp()  # starts OpenMP's threads, as a model of real size does
trees = [[d[:]._.parse_string for d in nlp.pipe(texts, n_process=n)] for n in (1, 2)]
assert trees[0] == trees[1] and torch.get_num_threads() == 2
"""


def test_a_torch_model_runs_in_worker_processes_with_threads_allowed():
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", TORCH_IN_WORKERS, SAMPLES / "parser-v1/prpn"]
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            assert process.wait(timeout=120) == 0
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise


@pytest.mark.parametrize("model", ["random", *(n for n in bundled_names() if n[-3:] != "_fr")])
def test_the_tree_is_the_parsers_whatever_the_batch(model):
    parser = load_parser(model)
    nlp = pipeline(model, parser.language or "en")
    captions = ["A small dog sleeps on a red sofa.", "", "Two men, one hat", "Birds"]
    trees = parser.parse([tokenize(caption) for caption in captions])
    expected = [[str(tree)] if tree.tokens else [] for tree in trees]
    for batch_size in (1, 3):
        docs = list(nlp.pipe(captions, batch_size=batch_size))
        for token in (token for doc in docs for token in doc):
            token.tag_ = "XX"  # as in the parser's own trees
        assert [*map(strings, docs)] == expected


def test_a_batch_is_one_call_of_the_parser():
    nlp = toy_pipeline()
    list(nlp.pipe(["One. Two.", "Three", "Four"], batch_size=2))
    assert [len(batch) for batch in nlp.get_pipe("vgnsl_parser").parser.seen] == [3, 1]


def test_a_missing_model_is_reported_at_first_use_to_the_error_handler():
    nlp = pipeline("nowhere/model.tar.gz")
    with pytest.raises(InputError, match="nowhere/model.tar.gz: no such file"):
        nlp("a cat")
    with pytest.raises(InputError):
        list(nlp.pipe(["a cat"]))
    nlp.set_error_handler(ignore_error)
    assert list(nlp.pipe(["a cat"])) == []


def test_the_scorer_compares_phrases_across_tokenisations(nlp):
    gold = Doc(nlp.vocab, words=["my", "old", "t-shirt", "dries", "fast"])
    gold.spans["constituents"] = [gold[:], gold[:3], gold[3:], gold[:1]]
    unlabelled = Example(nlp.make_doc("a b c"), nlp.make_doc("a b c"))
    example = Example(nlp.make_doc("my old t-shirt  dries fast"), gold)
    scores = nlp.evaluate([example, unlabelled])
    # Of four right-branching phrases and three gold ones, the sentence and "dries fast" match.
    assert [scores[f"constituents_{x}"] for x in "prf"] == pytest.approx([2 / 4, 2 / 3, 4 / 7])
    assert nlp.evaluate([unlabelled])["constituents_f"] is None


def test_score_weights_take_the_prefix(tmp_path):
    nlp = pipeline(prefix="my_")
    nlp.to_disk(tmp_path)
    expected = {"my_constituents_f": 0.0, "my_constituents_p": None, "my_constituents_r": None}
    for loaded in (nlp, spacy.load(tmp_path)):
        assert loaded.config["training"]["score_weights"] == expected
    nlp.add_pipe("vgnsl_parser", name="plain", config={"model": "left"})
    assert nlp.config["training"]["score_weights"].keys() - expected == {
        f"constituents_{x}" for x in "prf"
    }


def test_spacy_evaluate_reports_the_score(tmp_path, capsys):
    nlp = pipeline()
    nlp.to_disk(tmp_path / "nlp")
    gold = nlp.make_doc("a dog naps")
    gold.spans["constituents"] = [gold[:], gold[:2]]
    DocBin(docs=[gold]).to_disk(tmp_path / "gold.spacy")
    paths = tmp_path / "nlp", tmp_path / "gold.spacy"
    assert evaluate(*paths, silent=False, spans_key="constituents")["spans_constituents_f"] == 0.5
    assert "SPAN F   50.00" in capsys.readouterr().out


def test_the_pipeline_can_be_analysed_and_initialised():
    nlp = pipeline()
    nlp.initialize()
    assert "doc.spans" in nlp.analyze_pipes()["summary"]["vgnsl_parser"]["assigns"]


@given(ANY_TEXT)
@settings(max_examples=300)
def test_any_text_gets_one_well_formed_tree_a_sentence(default_nlp, text):
    doc = default_nlp(text)
    assert doc.text == text
    assert [token.i for sentence in doc.sents for token in sentence] == list(range(len(doc)))
    for sentence in doc.sents:
        words = [token for token in sentence if not token.is_space] or sentence
        leaves = nltk.Tree.fromstring(sentence._.parse_string).leaves()
        assert leaves == [escape(token.text) for token in words]
        assert sentence._.parent is None
        spans = list(sentence._.constituents)
        assert [span.start for span in spans if len(span) == 1] == [t.i for t in sentence]
        for span in (span for span in spans if len(span) > 1):
            children = list(span._.children)
            assert [t.i for child in children for t in child] == [t.i for t in span]
            assert len(children) > 1 and all(child._.parent == span for child in children)


@given(st.lists(ANY_TEXT, min_size=1, max_size=4))
def test_any_trees_survive_a_docbin_and_joining(default_nlp, batch):
    docs = list(default_nlp.pipe(batch))
    loaded = DocBin().from_bytes(DocBin(docs=docs).to_bytes()).get_docs(spacy.vocab.Vocab())
    assert list(map(described, loaded)) == list(map(described, docs))
    if docs := [doc for doc in docs if len(doc)]:
        assert strings(Doc.from_docs(docs)) == [tree for doc in docs for tree in strings(doc)]


@given(st.lists(ANY_TEXT, min_size=20, max_size=20))
@settings(max_examples=5)
def test_any_trees_survive_two_processes(default_nlp, batch):
    expected = [described(doc) for doc in default_nlp.pipe(batch)]
    assert list(map(described, default_nlp.pipe(batch, n_process=2, batch_size=5))) == expected


def test_raw_text_costs_under_a_point_of_f1(real_data):
    trees = read_trees(real_data / "coco/dev_trees.txt")
    benchmark = runpy.run_path(str(ROOT / "benchmarks/raw_text_f1.py"))
    raw, gold = (benchmark[f"f1_from_{kind}"](trees, None) for kind in ("raw_text", "gold_tokens"))
    assert raw == pytest.approx(gold, abs=1)
