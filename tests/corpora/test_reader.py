"""The one reader of captions, and the commands that share it."""

import csv
import gzip
import io
import json
import tarfile
import tracemalloc
from argparse import Namespace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import SCENES, WRITERS, flat, lines, save, write_table
from vgnsl_plugin import load_parser
from vgnsl_plugin.cli import label, main
from vgnsl_plugin.components import ImageCaptionReader
from vgnsl_plugin.corpora.formats import stream_batches, stream_captions
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.files import InputError

FIELD_LIMIT = csv.field_size_limit()
ROWS = [("007", " A cafe\u0301, \ufeffopen "), ("8", 'A "closed"\r\nsign\n'), ("x", "")]


def streamed(path, **options):
    return [(caption.id, caption.text) for caption in stream_captions(Source(path, **options))]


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


@given(st.lists(st.text('a ,;"\n\r\ufeff\u0301', max_size=8), min_size=1, max_size=4))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, texts):
    rows = [(f"c{n}", text) for n, text in enumerate(texts)]
    path = save(tmp_path_factory.getbasetemp() / "a.csv", table([("id", "text"), *rows]))
    assert streamed(path) == rows


def test_line_numbers_and_batches(tmp_path):
    path = save(tmp_path / "a.csv", table([["id", "caption"], *ROWS]))
    assert [[c.line for c in batch] for batch in stream_batches(Source(path), 2)] == [[2, 3], [6]]


def test_json_lines_keep_types_and_nulls(tmp_path):
    records = [{"id": 7, "Text": "e\u0301 "}, {"id": "007", "text": "b"}, {"id": None}]
    path = save(tmp_path / "a", lines([*map(json.dumps, records), ""]))
    assert streamed(path) == [(7, "e\u0301 "), ("007", "b"), (None, "")]


def test_parquet(tmp_path):
    images = [{"bytes": b"\xff", "path": name} for name in ("a.jpg", None)]
    columns = {"image": images, "key": [7, 8], "TEXT": ["a dog ", None], "jpg": [b"1", b"2"]}
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table(columns | {"more": [{"caption": "hay"}, None]}), path)
    assert streamed(path) == [("a.jpg", "a dog "), (2, "")]
    assert streamed(path, id_column="jpg", caption_column="more.caption") == [
        (b"1", "hay"),
        (b"2", ""),
    ]
    packed = save(tmp_path / "a.parquet.gz", gzip.compress(path.read_bytes()))
    assert streamed(packed) == streamed(path)
    with pytest.raises(InputError, match="row 1: the caption 7 is not text"):
        streamed(path, caption_column="key")
    with pytest.raises(InputError, match="can't be read as Parquet"):
        streamed(save(path, path.read_bytes()[:-9]))


def test_a_folder_as_spark_writes_it(tmp_path):
    for name in ("part-0", "_temporary/part-0", "year=2024/part-1"):
        write_table(save(tmp_path / f"{name}.snappy.parquet", ""), [[name]], ["caption"])
    pq.write_table(pa.table({"caption": pa.array([], pa.string())}), tmp_path / "part-2.parquet")
    save(tmp_path / "_SUCCESS", "")
    save(tmp_path / ".part-0.snappy.parquet.crc", "")
    assert streamed(tmp_path) == [(1, "part-0"), (2, "year=2024/part-1")]


def tar(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, text in members.items():
            (member := tarfile.TarInfo(name)).size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


A, B, C = TEXTS = ["a goat on a stone wall", "two kites above a beach", "a bowl of soup"]
URLS = ["https://example.com/get?id=71", "https://example.com/1.jpg?w=400", "http://example.com/c"]
TAGS = ["a dog on a sofa", "1girl,solo,smile", "cat,window,sunlight", "photo,text,blurry"]
TURNS = [[{"from": "human", "value": "<image>\nWhat?"}, {"from": "gpt", "value": t}] for t in TEXTS]
ROLES = [[{"role": "assistant", "content": [{"type": "text", "text": t}]}] for t in TEXTS]
SHARD = {f"d/{n}.{kind}": t + "\n" for n, t in enumerate(TEXTS) for kind in ("jpg", "txt")}
PROMPTS = [
    TAGS,
    TAGS[::-1],
    ["text,logo,blurry", *TAGS[1:]],
    ["(sharp focus:1.2), a car on a road", "(warm light), a boat on a lake"],
    ["(RAW photo) a car (film grain)", "((best quality)) (a boat)"],
    ["[a cat|a dog] on a rug", "{red|blue} kite"],
    ["a windmill | a stork | oil painting", "a desk | a lamp | pencil sketch"],
    ["https://example.com/a.png a fox, 8k", "https://example.com/b.png an owl, hdr"],
    ['"Open" on a door', '"Stop, thief"'],
]
# A file's name, its content, and its captions with their ids.
FILES = [
    *(("prompts.txt", lines(texts), [*enumerate(texts, 1)]) for texts in PROMPTS),
    ("first_row.tsv", table(zip(TEXTS, URLS), "\t"), [*zip(URLS, TEXTS)]),
    ("urls.txt", table(zip(URLS, TEXTS), "\t"), [*zip(URLS, TEXTS)]),
    (
        "quoted.tsv",
        'id\tcaption\na1\t"A dog\non\ta sofa"\na2\tTwo cats\n',
        [("a1", "A dog\non\ta sofa"), ("a2", "Two cats")],
    ),
    (
        "bomcell.csv",
        'id,caption\n1,"A dog.\n\ufeffA cat\rnaps"\n',
        [("1", "A dog.\n\ufeffA cat\rnaps")],
    ),
    *(
        ("list.csv", table([("image", "caption"), ("a.jpg", cell)]), [("a.jpg", A), ("a.jpg", B)])
        for cell in (repr([A, B]), json.dumps([A, B]), f" {[A, B]} ", f"['{A}'\n '{B}']")
    ),
    (
        "list.jsonl",
        lines(json.dumps({"id": n, "captions": t}) for n, t in [(1, [A, B]), (2, [C])]),
        [(1, A), (1, B), (2, C)],
    ),
    (
        "results.json",
        json.dumps([{"image_id": n, "caption": t} for n, t in enumerate(TEXTS)]),
        [*enumerate(TEXTS)],
    ),
    ("strings.json", json.dumps(TEXTS, indent=1), [*enumerate(TEXTS, 1)]),
    (
        "llava.json",
        json.dumps([{"id": n, "conversations": t} for n, t in enumerate(TURNS)], indent=1),
        [*enumerate(TEXTS)],
    ),
    ("chat.jsonl", lines(json.dumps({"messages": t}) for t in ROLES), [*enumerate(TEXTS, 1)]),
    (
        "prompts.jsonl.gz",
        gzip.compress(
            lines(json.dumps({"tag": "a", "prompt": t}) for t in TEXTS).encode(), mtime=0
        ),
        [*enumerate(TEXTS, 1)],
    ),
    ("shard.tar", tar(SHARD), [(f"d/{n}", text) for n, text in enumerate(TEXTS)]),
    ("fields.tar", tar({"7.json": json.dumps({"caption": A}), "._7.json": "\0"}), [("7", A)]),
    ("gold.txt", "(S (NP (DT a) (NN cat))\n  (VBZ naps))\n", [(1, "a cat naps")]),
]


def by_every_command(path, output, capsys):
    """The captions that each command reads, with no white space, and the ids of `phrases`."""
    assert main(["phrases", str(path), "--model", "left", "--output", str(output)]) == 0
    wholes = {}
    for row in map(json.loads, output.read_bytes().splitlines()):
        wholes.setdefault((row["id"], row.get("item"), row["text"].split()[0]), row["text"])
    assert main(["parse", str(path), "--model", "left", "--format", "jsonl"]) == 0
    parsed = [json.loads(line)["tokens"] for line in capsys.readouterr().out.splitlines()]
    assert main(["check", str(path), "--json"]) == 0
    (report,) = json.loads(capsys.readouterr().out)
    trained = read_corpus(path).captions
    assert report["captions"] == len(trained)
    return [list(map(squeezed, found)) for found in (parsed, trained, wholes.values())]


def squeezed(text):
    return "".join("".join(text).replace("\ufeff", "").split())


@pytest.mark.parametrize("name, content, expected", FILES, ids=[file[0] for file in FILES])
def test_every_command_reads_these_captions(tmp_path, capsys, caplog, name, content, expected):
    path = save(tmp_path / name, content)
    assert streamed(path) == expected
    texts = [squeezed(text) for _, text in expected]
    parsed, trained, phrases = by_every_command(path, tmp_path / "out.jsonl", capsys)
    assert parsed == trained == texts
    assert all(any(text.startswith(phrase) for phrase in phrases) for text in texts)
    assert not caplog.text


@pytest.mark.parametrize("format", [*WRITERS, "parquet"])
def test_every_command_reads_each_format(tmp_path, capsys, format):
    scenes = {name: [f"A dog in {name[:3]}", f"Two cats , in {name[:3]}"] for name in SCENES}
    if format == "parquet":
        path = write_table(tmp_path / "a.parquet", scenes.items(), ["image", "captions"])
    else:
        path = WRITERS[format](tmp_path, scenes)
    found = by_every_command(path, tmp_path / "out.jsonl", capsys)
    instances = ImageCaptionReader().read(str(path))
    found.append([squeezed(instance["captions"].metadata.tokens) for instance in instances])
    for_label = label._captions(Namespace(distil=[path], encoding=None), load_parser("left"))
    found.append([*map(squeezed, for_label)])
    assert found == [[squeezed(text) for _, text in flat(scenes)]] * 5


def test_offsets_are_into_the_cell_as_csv_reads_it(tmp_path):
    cell = "A dog runs.\n\ufeffA cat sleeps\ron a sofa."
    path = save(tmp_path / "a.csv", table([("id", "caption"), (1, cell)]))
    assert main(["phrases", str(path), "--output", str(tmp_path / "out.jsonl")]) == 0
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines()))
    assert "a sofa" in [row["text"] for row in rows]
    assert all(cell[row["start"] : row["end"]] == row["text"] for row in rows)


@pytest.mark.parametrize("command", [["parse", "--model", "left"], ["check"]])
def test_a_code_page_must_be_named(tmp_path, capsys, command):
    path = save(tmp_path / "a.txt", "żółtą piłkę\n".encode("cp1250"))
    assert main([*command, str(path)]) == 1
    assert (
        "line 1: is not utf-8 text" in (error := capsys.readouterr().err) and "--encoding" in error
    )
    assert main([*command, str(path), "--encoding", "cp1250"]) == 0
    assert "piłkę" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name, text, options, expected",
    [
        ("a", "\ufeff a dog\r\n\re\u0301", {}, [(1, " a dog"), (2, ""), (3, "e\u0301")]),
        ("a", "id,caption\n", {"format": "lines"}, [(1, "id,caption")]),
        ("a.csv", "", {}, []),
        ("a", "1.jpg#0\ta dog\n2.jpg b", {}, [("1.jpg#0", "a dog"), ("2.jpg", "b")]),
        ("a", "Prompt\tKind\n \na dog\tx y\n", {}, [(1, "a dog")]),
        (
            "a.csv",
            "Export\n\nurl,alt\nu,a big dog\nv,a cat\n",
            {},
            [(1, "a big dog"), (2, "a cat")],
        ),
        ("a.tsv", "a dog\tu\n", {"caption_column": "1", "id_column": "2"}, [("u", "a dog")]),
        ("a.csv", "Bild;Was\nb;ein Hund\n", {"caption_column": "was"}, [(1, "ein Hund")]),
        ("a", 'id\ttext\n1\t"Go\n2\t6"\n', {}, [("1", '"Go'), ("2", '6"')]),
        (
            "a.csv",
            "1.jpg,a dog, wet\n2.jpg,a cat, dry",
            {},
            [("1.jpg", "a dog, wet"), ("2.jpg", "a cat, dry")],
        ),
        ("a.csv", f'id,text\n1,"{"x" * 200_000}"\n', {}, [("1", "x" * 200_000)]),
        ("a.jsonl", '{"text": "a", "b": {"c": "d"}}', {"caption_column": "b.c"}, [(1, "d")]),
        ("a.jsonl", '{"text": "a", "boxes": [{"name": "b c"}]}', {}, [(1, "a")]),
        ("a.csv", "prompt\na hen, text, logo\nb, c", {}, [(1, "a hen, text, logo"), (2, "b, c")]),
        ("a.csv", "prompt,n\na | text | b,1\nc | d,2", {}, [(1, "a | text | b"), (2, "c | d")]),
    ],
    ids=range(15),
)
def test_layouts(tmp_path, name, text, options, expected):
    assert streamed(save(tmp_path / name, text), **options) == expected
    assert csv.field_size_limit() == FIELD_LIMIT


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("a", "id,caption\n1,a\nstray\n", "line 3: has 1 cells for 2"),
        ("a.csv", lines(TAGS), "line 1: may be a header, a row or a whole caption"),
        ("a", '{"text": "a"}\n{"text": \n', "line 2: is not valid JSON"),
        ("a.tar", tar(SHARD)[:1030], "cut short"),
        ("a.tar", tar({"1.json": "[1]"}), "1.json: is not a JSON object"),
    ],
    ids=range(5),
)
def test_bad_rows_name_their_place(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        streamed(save(tmp_path / name, text))


@pytest.mark.parametrize("suffix", ["txt", "csv", "jsonl", "tar"])
def test_more_rows_take_no_more_memory(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("vgnsl_plugin.files.text_files._BLOCK", 1024)

    def peak(count):
        path = write_table(tmp_path / f"a.{suffix}", [*enumerate([A] * count)])
        if suffix == "tar":
            save(path, tar({f"{n}.txt": A for n in range(count)}))
        tracemalloc.start()
        try:
            assert sum(1 for _ in stream_captions(Source(path))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 1.5 * peak(400) > peak(2000)


def test_a_pipe_is_not_read_to_its_end(monkeypatch):
    data = io.BytesIO(b"id,caption\n" + b"1,a dog\n" * 100_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(data)))
    assert next(stream_captions(Source(Path("-")))).text == "a dog"
    assert data.tell() < 200_000
