import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import lines, save
from vgnsl_plugin.corpora.streaming import looks_like_table, stream_captions
from vgnsl_plugin.files import InputError

ROWS = [("007", " A cafe\u0301, \ufeffopen "), ("8", 'A "closed"\r\nsign\n'), ("x", "")]


def streamed(path, **options):
    batches = list(stream_captions(path, **options))
    return [pair for b in batches for pair in zip(b.ids or b.lines, b.captions, strict=True)]


def table(rows, separator=",", end="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("above", [[], [["Our export", ""], []]])
def test_cells_come_as_written(tmp_path, above, separator, encoding):
    text = table([*above, ["ID", "Caption"], *ROWS, [], ["", ""]], separator)
    assert streamed(save(tmp_path / "a.gz", gzip.compress(text.encode(encoding)))) == ROWS


@given(st.lists(st.text('a ,;"\n\r\u0301', max_size=8), min_size=1, max_size=4))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, texts):
    rows = [(f"c{n}", text.replace("\r", "\r\n")) for n, text in enumerate(texts)]
    path = save(tmp_path_factory.getbasetemp() / "a.csv", table([("id", "text"), *rows]))
    assert streamed(path) == rows


def test_line_numbers_and_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("vgnsl_plugin.corpora.streaming._BATCH", 2)
    path = save(tmp_path / "a.csv", table([["id", "caption"], *ROWS]))
    assert [batch.lines for batch in stream_captions(path)] == [[2, 3], [6]]


def test_json_lines_keep_types_and_nulls(tmp_path):
    records = [{"id": 7, "Text": "e\u0301 "}, {"id": "007", "text": "b"}, {"id": None}]
    path = save(tmp_path / "a", lines([*map(json.dumps, records), ""]))
    assert streamed(path) == [(7, "e\u0301 "), ("007", "b"), (None, None)]


def test_parquet(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    images = [{"bytes": b"\xff", "path": name} for name in ("a.jpg", "b.jpg")]
    columns = {"image": images, "key": [7, 8], "TEXT": ["a dog ", None], "jpg": [b"1", b"2"]}
    parquet.write_table(pyarrow.table(columns), tmp_path / "a")
    assert streamed(tmp_path / "a") == [("a.jpg", "a dog "), ("b.jpg", None)]
    assert streamed(tmp_path / "a", id_column="key") == [(7, "a dog "), (8, None)]
    with pytest.raises(InputError, match="row 1: 7 is not one caption"):
        streamed(tmp_path / "a", caption_column="key")
    with pytest.raises(InputError, match="can't be read as Parquet"):
        streamed(save(tmp_path / "b.parquet", (tmp_path / "a").read_bytes()[:-9]))


@pytest.mark.parametrize(
    "name, text, options, expected",
    [
        ("a", "\ufeff a dog\r\n\re\u0301", {}, [(1, " a dog"), (2, ""), (3, "e\u0301")]),
        ("a", "id,caption\n", {"format": "lines"}, [(1, "id,caption")]),
        ("a.csv", "", {}, []),
        ("a", "Ours\n1.jpg#0\ta dog\n2.jpg b", {}, [("1.jpg#0", "a dog"), ("2.jpg", "b")]),
        ("a", "Prompt\tKind\na dog\tx y\n", {}, [(2, "a dog")]),
        (
            "a.csv",
            "Export\n\nurl,alt\nu,a big dog\nv,a cat\n",
            {},
            [(4, "a big dog"), (5, "a cat")],
        ),
        ("a.tsv", "a dog\tu\n", {"caption_column": "1", "id_column": "2"}, [("u", "a dog")]),
        ("a", 'id\ttext\na\t"Go\nb\t6"\n', {}, [("a", '"Go'), ("b", '6"')]),
    ],
)
def test_layouts(tmp_path, name, text, options, expected):
    assert streamed(save(tmp_path / name, text), **options) == expected


@pytest.mark.parametrize(
    "text, message",
    [
        ("id,caption\n1,a\nstray\n", "line 3: has 1 cells for 2"),
        ("id,caption_1,caption_2\n1,a,b\n", "name one with --caption-column"),
        ('{"text": "a"}\n{"text": \n', "line 2: is not one whole JSON object"),
        ('{"text": "a"}\n{"text": ["b", "c"]}\n', "line 2: .* is not one caption"),
        ('{"text": "\\ud83d"}\n', "line 1: .* is not one caption"),
    ],
)
def test_bad_rows_name_their_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        streamed(save(tmp_path / "a", text))


def test_a_pipe_is_not_read_to_its_end(monkeypatch):
    data = io.BytesIO(b"id,caption\n" + b"1,a dog\n" * 100_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(data)))
    assert next(stream_captions("-")).captions[0] == "a dog"
    assert data.tell() < 200_000


def test_what_looks_like_a_table():
    for text in ("id,caption\nc0,a goat", "1.jpg a goat", '{"text": "a"}', "a goat\thttp://a/b"):
        assert looks_like_table(text.split("\n"), "-"), text
    for text in ("a goat, a barn\nhay", "photo, text, blurry\ncat, dog\nbird", "2019 ford", ""):
        assert not looks_like_table(text.split("\n"), "-"), text
