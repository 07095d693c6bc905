"""With phrases_en, code that was written for spaCy's English models runs in a blank pipeline."""

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.matcher import DependencyMatcher, Matcher
from spacy.tokens import Doc, DocBin

TEXT = "Two dogs chased the girl's red ball. She is laughing."


def english():
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": "phrases_en"})
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return english()


def analysis(doc):
    return [f"{t.tag_} {t.pos_} {t.lemma_} {t.dep_} {t.head.i}" for t in doc]


def test_tokens_get_the_english_models_scheme(nlp):
    assert analysis(nlp(TEXT)) == [
        *["CD NUM two nummod 1", "NNS NOUN dog nsubj 2", "VBD VERB chase ROOT 2"],
        *["DT DET the det 4", "NN NOUN girl poss 7", "POS PART 's case 4", "JJ ADJ red amod 7"],
        *["NN NOUN ball dobj 2", ". PUNCT . punct 2", "PRP PRON she nsubj 11"],
        *["VBZ AUX be aux 11", "VBG VERB laugh ROOT 11", ". PUNCT . punct 11"],
    ]


def test_spacys_own_tools_work(nlp):
    doc = nlp(TEXT)
    assert [chunk.root.text for chunk in doc.noun_chunks] == ["dogs", "ball", "She"]
    matcher, arcs = Matcher(nlp.vocab), DependencyMatcher(nlp.vocab)
    matcher.add("coloured", [[{"POS": "ADJ"}, {"LEMMA": "ball"}]])
    assert [span.text for span in matcher(doc, as_spans=True)] == ["red ball"]
    verb = {"RIGHT_ID": "verb", "RIGHT_ATTRS": {"LEMMA": "chase"}}
    chased = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "it", "RIGHT_ATTRS": {"DEP": "dobj"}}
    arcs.add("chasing", [[verb, chased]])
    assert [tokens for _, tokens in arcs(doc)] == [[2, 7]]
    assert ">nummod</textPath>" in spacy.displacy.render(doc, style="dep", jupyter=False)
    merging = english()
    merging.add_pipe("merge_noun_chunks")
    merged = merging(TEXT)
    assert [token.text for token in merged[:3]] == ["Two dogs", "chased", "the girl's red ball"]
    assert merged[2].dep_ == "dobj" and merged[2]._.parent.text == "chased the girl's red ball"


def test_a_saved_doc_needs_no_component(nlp):
    (doc,) = (
        DocBin().from_bytes(DocBin(docs=[nlp(TEXT)]).to_bytes()).get_docs(spacy.blank("en").vocab)
    )
    assert analysis(doc) == analysis(nlp(TEXT))
    assert [chunk.text for chunk in doc.noun_chunks] == ["Two dogs", "the girl's red ball", "She"]


def test_what_an_earlier_component_set_is_left_alone(nlp):
    words = ["Dogs", "chase", "balls"]
    doc = Doc(nlp.vocab, words, heads=[0, 0, 1], deps=["ROOT", "a", "b"])
    doc[0].tag_, doc[1].pos_, doc[2].lemma_ = "MINE", "INTJ", "sphere"
    ours = [row.split() for row in analysis(nlp(" ".join(words)))]
    assert [row.split() for row in analysis(nlp(doc))] == [
        ["MINE", *ours[0][1:3], "ROOT", "0"],
        [ours[1][0], "INTJ", ours[1][2], "a", "0"],
        [*ours[2][:2], "sphere", "b", "1"],
    ]
    doc = nlp.make_doc("a dog sleeps. a cat eats")
    doc[2].is_sent_start, doc[4].is_sent_start = True, False
    assert [sentence.text for sentence in nlp(doc).sents] == ["a dog", "sleeps. a cat eats"]


@pytest.mark.parametrize(
    ("text", "sentences", "chunks"),
    [
        (" 1. A sofa\n2. Two cats", [" 1. A sofa\n", "2. Two cats"], ["A sofa", "Two cats"]),
        (
            "**A lamp glows.** *A cat* naps.",
            ["**A lamp glows.**", "*A cat* naps."],
            ["A lamp", "A cat"],
        ),
        (
            "a mill | a stork <lora:ink:1>",
            ["a mill |", "a stork <lora:ink:1>"],
            ["a mill", "a stork"],
        ),
    ],
)
def test_markup_is_in_no_chunk(nlp, text, sentences, chunks):
    doc = nlp(text)
    assert [sentence.text for sentence in doc.sents] == sentences
    assert [chunk.text for chunk in doc.noun_chunks] == chunks


@given(st.lists(st.sampled_from([*'*|.,-\n "(', "1. ", "a ", "red ", "dog", " runs ", ":1.2)"])))
def test_each_sentence_is_one_dependency_tree_and_one_constituent(nlp, parts):
    doc = nlp("".join(parts))
    for sentence in doc.sents if len(doc) else ():
        assert [token for token in sentence if token.dep_ == "ROOT"] == [sentence.root]
        assert list(sentence.root.subtree) == list(sentence)
        assert sentence._.parent is None
    assert all(token.tag and token.pos and token.lemma and token.dep for token in doc)
