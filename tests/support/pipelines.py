"""Small spaCy pipelines, and ways to describe and reload their docs."""

import pickle

import spacy
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from tests.support.toy_parser import ToyParser

PIECES = ["a", "dog", "t-shirt", "-", ".", "!", "(", ")", "\\", '"', " ", "  ", "\n", "\u00a0", "é"]
ANY_TEXT = st.text() | st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
RELOADS = [
    lambda doc: Doc(spacy.vocab.Vocab()).from_bytes(doc.to_bytes()),
    lambda doc: next(DocBin(docs=[doc]).get_docs(spacy.vocab.Vocab())),
    lambda doc: next(DocBin(docs=[doc], store_user_data=True).get_docs(doc.vocab)),
    lambda doc: pickle.loads(pickle.dumps(doc)),
    lambda doc: doc.copy(),
    lambda doc: Doc.from_docs([doc]),
    lambda doc: Doc(spacy.vocab.Vocab()).from_json(doc.to_json()),
]


def pipeline(model="right", language="en", **config):
    nlp = spacy.blank(language)
    nlp.add_pipe("vgnsl_parser", config={"model": model, **config})
    return nlp


def toy_pipeline():
    nlp = pipeline()
    nlp.get_pipe("vgnsl_parser")._parser = ToyParser()
    return nlp


def strings(doc):
    return [sentence._.parse_string for sentence in doc.sents]


def texts(spans):
    return [span.text for span in spans]


def described(doc):
    phrases = [(p.start, p.end, p._.confidence) for p in doc.spans["constituents"]]
    return strings(doc), phrases
