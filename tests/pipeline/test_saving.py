"""Saving docs and pipelines."""

import gc
import json
import pickle
import shutil
import subprocess
import sys
import tarfile
import weakref

import pytest
import spacy
from spacy.cli.package import package
from spacy.tokens import Doc, DocBin

from tests.conftest import FIXTURES
from tests.support.pipelines import RELOADS, described, pipeline, strings, texts, toy_pipeline
from tests.support.samples import EXPECTED, TOKENS, assert_as_expected, behaviour
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.pipeline import register_extensions

TEXT = "A small dog in a t-shirt sleeps on a red sofa. Two men\nwatch it."


@pytest.fixture
def archive(tmp_path):
    shutil.copy(FIXTURES / "formats/archive-v1/vgnsl.tar.gz", tmp_path / "model.tar.gz")
    return tmp_path / "model.tar.gz"


@pytest.mark.parametrize("reload", RELOADS)
def test_a_doc_keeps_its_trees_and_confidences(reload):
    doc = toy_pipeline()(TEXT)
    assert described(reload(doc)) == described(doc)


@pytest.mark.parametrize("reload", RELOADS)
@pytest.mark.parametrize("load", [lambda doc: doc, *RELOADS[:2]])
def test_a_doc_whose_tokens_were_merged_is_saved_with_its_trees(reload, load):
    doc = load(toy_pipeline()("Cats love New York"))
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:])
    assert described(reload(doc)) == (
        ["(X (XX Cats) (X (XX love) (XX New_York)))"],
        [(0, 3, 0.25), (1, 3, 0.333)],
    )


@pytest.mark.parametrize("load", RELOADS)
def test_the_spans_of_a_loaded_doc_stay_on_their_words_after_a_split(load):
    doc = load(toy_pipeline()("NewYork cats chase mice"))
    before = texts(doc.spans["constituents"])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[0], ["New", "York"], heads=[(doc[0], 1), doc[1]])
    saved_again = RELOADS[1](doc)
    assert texts(saved_again.spans["constituents"]) == texts(doc.spans["constituents"]) == before


def test_a_saved_pipeline_keeps_its_model_when_the_default_changes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("vgnsl_plugin.parsers.loading.DEFAULT_ENGLISH", "grammar_en")
        pipeline(None).to_disk(tmp_path)
    expected = described(pipeline("grammar_en")(TEXT))
    assert described(spacy.load(tmp_path)(TEXT)) == expected != described(pipeline(None)(TEXT))


def test_joined_docs_keep_their_confidences_and_unparsed_parts_say_so():
    nlp = toy_pipeline()
    joined = Doc.from_docs([nlp("a b"), nlp.make_doc("c d"), nlp("e f g")])
    phrases = [(p.text, p._.confidence) for p in joined.spans["constituents"]]
    assert phrases == [("a b", 0.5), ("e f g", 0.333), ("f g", 0.5)]
    with pytest.raises(ValueError, match="Not a constituent"):
        _ = joined[2]._.parent


def test_reading_a_tree_does_not_keep_its_doc_alive():
    doc = pipeline()("a b c")
    strings(doc)
    reference = weakref.ref(doc)
    del doc
    gc.collect()
    assert reference() is None


def test_a_saved_pipeline_outlives_its_model_file(archive, tmp_path):
    nlp = pipeline(str(archive))
    expected = nlp(TEXT)
    nlp.to_disk(tmp_path / "saved")
    data, pickled = nlp.to_bytes(), pickle.dumps(nlp)
    archive.unlink()
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(data)
    sourced = spacy.blank("en")
    sourced.add_pipe("vgnsl_parser", source=nlp)
    for loaded in (spacy.load(tmp_path / "saved"), from_bytes, pickle.loads(pickled), sourced):
        doc = loaded(TEXT)
        assert described(doc) == described(expected)
        assert doc[1]._.concreteness == expected[1]._.concreteness is not None


def test_spacy_package_makes_an_installable_pipeline_with_the_weights(archive, tmp_path):
    nlp = pipeline(str(archive))
    expected = strings(nlp(TEXT))
    nlp.to_disk(tmp_path / "saved")
    archive.unlink()
    (tmp_path / "out").mkdir()
    package(tmp_path / "saved", tmp_path / "out", name="trees", version="1.0.0", silent=True)
    (sdist,) = (tmp_path / "out").glob("*/dist/*.tar.gz")
    with tarfile.open(sdist) as contents:
        assert any(name.endswith("vgnsl_parser/parser.safetensors") for name in contents.getnames())
    site = tmp_path / "site"
    install = ["install", "-q", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, sdist], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        installed = spacy.load("en_trees")
    assert strings(installed(TEXT)) == expected
    assert any(line.startswith("vgnsl") for line in installed.meta["requirements"])


def truncate(path):
    path.write_bytes(path.read_bytes()[:-20])


def make_foreign(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "weights.th")


def make_newer(path):
    path.unlink()
    save_parser(load_parser("left"), path.with_name("folder"))
    description = path.with_name("folder") / "parser.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"version": 99}))
    with tarfile.open(path, "w:gz") as archive:
        archive.add(path.with_name("folder"), ".")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(truncate, "truncated"), (make_foreign, "not a vgnsl_plugin model"), (make_newer, "newer")],
)
def test_a_bad_archive_is_refused(archive, spoil, message):
    spoil(archive)
    with pytest.raises(InputError, match=f"model.tar.gz: .*{message}"):
        pipeline(str(archive))(TEXT)


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: b"", lambda data: b"\x01"])
def test_bad_bytes_are_refused(spoil):
    component = pipeline().get_pipe("vgnsl_parser")
    with pytest.raises(InputError, match="bytes given to vgnsl_parser"):
        component.from_bytes(spoil(component.to_bytes()))


@pytest.mark.filterwarnings("ignore:.*W095")  # it was saved by spaCy 3.3
def test_the_stored_sample_of_a_pipeline_loads():
    from_disk, from_bytes = spacy.load(FIXTURES / "spacy_v1/pipeline"), pipeline()
    data = (FIXTURES / "spacy_v1/component.msgpack").read_bytes()
    from_bytes.get_pipe("vgnsl_parser").from_bytes(data)
    for nlp in (from_disk, from_bytes):
        assert_as_expected(behaviour(nlp.get_pipe("vgnsl_parser").parser), "parser-v1/grammar")
    assert strings(from_disk(" ".join(TOKENS))) == [EXPECTED["parser-v1/grammar"]["tree"]]


@pytest.mark.usefixtures("no_extensions")
def test_the_stored_sample_of_docs_is_read_without_a_pipeline():
    register_extensions()
    (doc,) = DocBin().from_disk(FIXTURES / "spacy_v1/docs.spacy").get_docs(spacy.vocab.Vocab())
    assert described(doc) == (
        ["(X (XX Cats) (X (XX nap) (XX .)))", "(X (XX Yes))"],
        [(0, 3, 0.333), (1, 3, 0.5), (3, 4, 1.0)],
    )
    with pytest.raises(ValueError, match="not saved in docs"):
        _ = doc[0]._.concreteness
