"""The input of `allennlp predict`, as people save it."""

import json

import pytest
from allennlp.predictors import Predictor

from tests.conftest import FIXTURES
from tests.support.commands import allennlp
from vgnsl_plugin import InputError

ARCHIVE = FIXTURES / "formats/archive-v1/vgnsl.tar.gz"


@pytest.fixture
def predictor():
    return Predictor.from_path(ARCHIVE, import_plugins=False)


def test_every_record_gets_one_output_and_a_blank_line_is_none(tmp_path):
    lines = ['\ufeff{"sentence": "A cafe\u0301."}', "", '{"sentence": ""}', '{"tokens": ["a b"]}']
    (tmp_path / "in").write_bytes("\r\n".join(lines).encode())
    allennlp("predict", ARCHIVE, "in", "--output-file", "out", cwd=tmp_path)
    outputs = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert [output["tokens"] for output in outputs] == [["A", "café", "."], [], ["a b"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("A dog runs.", "not JSON"),
        ('{"text": "A dog"}', 'expected {"sentence"'),
        ('["A", "dog"]', 'expected {"sentence"'),
        ('{"sentence": ["A", "dog"]}', '"sentence" must be a string'),
        ('{"tokens": "A dog"}', '"tokens" must be a list of strings'),
        ('{"tokens": ["route", 66]}', '"tokens" must be a list of strings'),
        ('{"sentence": "a"}'.encode("utf-16-le").decode(), "saved as UTF-16"),
    ],
)
def test_a_bad_record_is_named_with_its_cause(predictor, line, cause):
    assert predictor.load_line('{"sentence": "Fine."}') == {"sentence": "Fine."}
    with pytest.raises(InputError) as raised:
        predictor.load_line(line)
    assert raised.value.line == 2 and cause in raised.value.cause


def test_the_python_calls_agree(predictor):
    assert predictor.predict("A dog naps .") == predictor.predict_json(
        {"tokens": ["A", "dog", "naps", "."]}
    )
    with pytest.raises(InputError, match="must be a list of strings"):
        predictor.predict_json({"tokens": "A dog"})


@pytest.mark.parametrize("text", ["A goat's bell rings, twice.", " A  t-shirt (red)! ", ""])
def test_the_viewer_shows_the_text_as_it_was_written(predictor, text):
    output = predictor.predict(text)
    assert output["hierplane_tree"]["text"] == text
    nodes = [output["hierplane_tree"]["root"]]
    assert nodes[0]["word"] == text.strip()
    for node in nodes:
        nodes += node.get("children", [])
        assert node["word"] in text
