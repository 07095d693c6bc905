"""`find_phrases` and `vgnsl phrases`."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.pipelines import pipeline
from tests.support.samples import SAMPLES
from tests.support.scenes import save, write_table
from tests.support.toy_parser import ToyParser
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.cli import main
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.tables import find_phrases, phrase_table
from vgnsl_plugin.text.tokenizer import tokenize

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

BATCH = "vgnsl_plugin.corpora.formats._CHARACTERS_A_BATCH"
NAMES = ["id", "start", "end", "label", "text", "confidence", "innermost"]
BASE_NPS = ["--label", "NP", "--innermost"]
CAPTIONS = [("007", " A dog on  a red sofa."), ("b", None), ("c", " "), ("d", "A man with a hat")]
EXPECTED = [("007", 1, 6, "A dog"), ("007", 11, 21, "a red sofa")]
EXPECTED += [("d", 0, 5, "A man"), ("d", 11, 16, "a hat")]


def rows_of(columns, names=NAMES):
    return list(zip(*(list(columns[name]) for name in names)))


def brief(columns):
    return rows_of(columns, ["id", "start", "end", "text"])


def read_table(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".jsonl":
        records = list(map(json.loads, path.read_bytes().splitlines()))
        assert all(list(record) == NAMES for record in records)
        return {name: [record[name] for record in records] for name in NAMES}
    header, *rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), strict=True)
    assert header == NAMES
    kinds = [str, int, int, str, str, lambda cell: float(cell) if cell else None, json.loads]
    return {name: [kinds[at](row[at]) for row in rows] for at, name in enumerate(NAMES)}


@pytest.fixture
def phrases(tmp_path):
    def run(source, suffix, *options):
        output = tmp_path / f"out.{suffix}"
        assert main(["phrases", str(source), "--output", str(output), *options]) == 0
        return read_table(output)

    return run


def test_the_rows_are_the_parsers_phrases():
    texts = ["A man in a t-shirt isn't throwing a ball.", "", "two  dogs on\tgrass"]
    trees = load_parser("phrases_en").parse([tokenize(text) for text in texts])
    expected = []
    for index, tree in enumerate(trees):
        for (label, i, j), confidence in zip(tree.nodes(), tree.label_confidences or ()):
            alone = sum(name == label and i <= k and m <= j for name, k, m in tree.nodes()) == 1
            letters = "".join(tree.tokens[i:j])
            expected.append((index, label, letters, pytest.approx(confidence, abs=6e-4), alone))
    rows = rows_of(find_phrases(texts))
    assert [(i, name, "".join(t.split()), c, a) for i, _, _, name, t, c, a in rows] == expected
    assert all(texts[index][start:end] == text for index, start, end, _, text, *_ in rows)
    assert rows_of(find_phrases(texts, labels=["PP", "VP"])) == [
        r for r in rows if r[3] in ("PP", "VP")
    ]
    assert rows_of(find_phrases(texts, innermost=True)) == [row for row in rows if row[6]]


@pytest.fixture(scope="module")
def nlp():
    return pipeline("phrases_en")


PIECES = ["a dog", "t-shirt", "runs", "on", ".", "!", "(", ")", '"', ",", " ", " ", "\n", "é", "𠮷"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), max_size=4))
@settings(max_examples=150)
def test_sentences_and_phrases_are_those_of_the_spacy_component(nlp, texts):
    expected = []
    for index, doc in enumerate(nlp.pipe(texts)):
        for span in doc.spans["constituents"]:
            if text := span.text.strip():
                start = span.start_char + span.text.index(text)
                expected.append((index, start, start + len(text), span.label_))
    assert rows_of(find_phrases(texts), NAMES[:4]) == expected


def test_decomposed_text_gives_the_same_phrases_at_its_own_offsets():
    clean = "A crêpe on a table in a café."
    written = "\ufeff" + unicodedata.normalize("NFD", clean)
    first, second = find_phrases([clean]), find_phrases([written])
    assert [unicodedata.normalize("NFC", text) for text in second["text"]] == list(first["text"])
    assert [written[i:j] for _, i, j, _ in brief(second)] == list(second["text"])


def test_columns_of_pandas_arrow_and_numpy_with_their_nulls():
    pandas = pytest.importorskip("pandas")
    ids, texts = map(list, zip(*CAPTIONS))
    for column in (pa.array, pandas.Series, lambda x: pandas.array(x, "string"), np.array, iter):
        found = find_phrases(column(texts), column(ids), labels="NP", innermost=True)
        assert brief(found) == EXPECTED
    assert pa.table(found).column_names == list(pandas.DataFrame(found)) == NAMES
    assert list(find_phrases(["a b", "c d"], [7, "x"], model="left")["id"]) == [7, "x"]
    assert {len(column) for column in find_phrases([]).values()} == {0}


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="batch of texts"):
        find_phrases("A dog")
    with pytest.raises(TypeError, match="not list"):
        find_phrases([["A", "dog"]])
    with pytest.raises(ValueError, match="1 texts and 2 ids"):
        find_phrases(["A dog"], [1, 2])
    with pytest.raises(InputError, match="label 'np': the model has only .*NP"):
        find_phrases(["A dog"], labels=["np"])


def test_an_unlabelled_model_gives_its_spans():
    assert rows_of(find_phrases(["a b c", "d", "e f"], model=ToyParser())) == [
        (0, 0, 5, "X", "a b c", 0.333, False),
        (0, 2, 5, "X", "b c", 0.5, True),
        (2, 0, 3, "X", "e f", 0.5, True),
    ]


def test_a_model_that_is_replaced_is_loaded_again(tmp_path):
    for time, (model, expected) in enumerate([("left", "a b"), ("right", "b c")]):
        save_parser(load_parser(model), tmp_path)
        os.utime(tmp_path, (time, time))
        assert find_phrases(["a b c"], model=tmp_path)["text"][1] == expected


@pytest.mark.parametrize("output", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("source", ["csv", "tsv", "jsonl", "parquet"])
def test_every_format_in_and_out(phrases, tmp_path, capsys, source, output):
    path = write_table(tmp_path / f"in.{source}", CAPTIONS)
    assert brief(phrases(path, output, *BASE_NPS)) == EXPECTED
    assert "phrases 4, captions 4, null or empty 2" in capsys.readouterr().err
    ids, texts = zip(*CAPTIONS)
    assert rows_of(phrases(path, output)) == rows_of(find_phrases(texts, ids))


@pytest.mark.parametrize("output", ["csv", "jsonl", "parquet"])
def test_no_rows_and_no_confidences(phrases, tmp_path, output):
    (tmp_path / "in.txt").write_text("a")
    assert phrases(tmp_path / "in.txt", output, "--model", "left") == dict.fromkeys(NAMES, [])
    (tmp_path / "in.txt").write_text("a b")
    assert phrases(tmp_path / "in.txt", output, "--model", "left")["confidence"] == [None]


def test_named_columns_and_numbered_lines(phrases, tmp_path):
    rows = [("1", "007", "other words", "A dog")]
    path = write_table(tmp_path / "in.csv", rows, ["id", "Key", "caption", "Alt Text"])
    options = ["--caption-column", "Alt Text", "--id-column", "Key", *BASE_NPS]
    assert brief(phrases(path, "csv", *options)) == [("007", 0, 5, "A dog")]
    (tmp_path / "in.txt").write_text("A dog\n\nA cat\n")
    assert phrases(tmp_path / "in.txt", "jsonl", *BASE_NPS)["id"] == [1, 3]


@pytest.mark.parametrize("output", ["csv", "jsonl", "parquet"])
def test_any_characters_come_back(phrases, tmp_path, output):
    text = 'a "b", c\\ \r\nd\re\u2028é😀'
    path = write_table(tmp_path / "in.jsonl", [(text, text)])
    assert brief(phrases(path, output, "--model", "left"))[0] == (text, 0, len(text), text)


def test_a_formula_stays_text_in_csv(phrases, tmp_path):
    rows = [("=A1", "=SUM(A1) x"), ("-5", "+1 dog"), ("-x_3", "@a b"), ("-1+f(2)", "- a")]
    path = write_table(tmp_path / "in.jsonl", rows)
    found = phrases(path, "csv", "--model", "left")
    assert list(dict.fromkeys(found["id"])) == ["'=A1", "-5", "-x_3", "'-1+f(2)"]
    exact = phrases(path, "jsonl", "--model", "left")["text"]
    assert found["text"] == ["'" + text for text in exact] and "=SUM(A1) x" in exact


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([None, 7, 8], pa.int32()),
        pa.array([1, 2, 2**63], pa.uint64()),
        pa.array([0.5] * 3),
        pa.array([b"\xff\0", None, b"a"]),
        pa.array(["a", None, "c"], pa.string_view()),
    ],
)
def test_parquet_ids_keep_their_type(phrases, tmp_path, monkeypatch, ids):
    monkeypatch.setattr(BATCH, 0)
    monkeypatch.setattr("vgnsl_plugin.tables.writers._ROW_GROUP", 2)
    pq.write_table(pa.table({"key": ids, "caption": ["a b"] * 3}), tmp_path / "in.parquet")
    phrases(tmp_path / "in.parquet", "parquet", "--model", "left", "--id-column", "key")
    assert pq.read_table(tmp_path / "out.parquet")["id"].combine_chunks() == ids
    assert pq.read_metadata(tmp_path / "out.parquet").num_row_groups == 2


def test_json_ids_of_mixed_types(phrases, tmp_path, monkeypatch, capsys):
    path = write_table(tmp_path / "in.jsonl", [(7, "a b"), ("007", "a b"), (None, "a b")])
    assert phrases(path, "jsonl", "--model", "left")["id"] == [7, "007", None]
    assert phrases(path, "parquet", "--model", "left")["id"] == ["7", "007", None]
    monkeypatch.setattr(BATCH, 0)
    assert main(["phrases", str(path), "--output", str(tmp_path / "late.parquet")]) == 1
    assert "line 2: the ids stop being int64 at '007'" in capsys.readouterr().err


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path, capsys, monkeypatch, jobs):
    monkeypatch.setattr(BATCH, 50)
    path = write_table(tmp_path / "in.jsonl", [(n, "a dog") for n in range(300)])
    path.write_text(path.read_text() + '{"id": 300, "capt')
    (tmp_path / "out.csv").write_text("old")
    assert main(["phrases", str(path), "--output", str(tmp_path / "out.csv"), "--jobs", jobs]) == 1
    assert "line 301" in capsys.readouterr().err
    assert {file.name for file in tmp_path.iterdir()} == {"in.jsonl", "out.csv"}
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_no_file(tmp_path, monkeypatch, request, stop):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # `&` ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def progress(bar, count):
        assert len(list(tmp_path.glob(".out.csv.*"))) == 1
        signal.raise_signal(stop)

    monkeypatch.setattr("tqdm.tqdm.update", progress)
    path = write_table(tmp_path / "in.csv", CAPTIONS)
    with pytest.raises(SystemExit, match=str(128 + stop)):
        sys.exit(main(["phrases", str(path), "--output", str(tmp_path / "out.csv")]))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "in.csv"], "is the input"),
        (["--output", "out.xlsx"], "must end in one of .parquet, .csv, .jsonl"),
        (["--output", "none/out.csv"], "there is no folder none"),
        (["--output", "out.csv", "--label", "Noun"], "the model has only"),
        (["--output", "out.csv", "--id-column", "key"], "'key'"),
        (["--output", "out.csv", "--caption-column", "alt"], "'alt'"),
    ],
)
def test_refusals(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    before = write_table(tmp_path / "in.csv", CAPTIONS).read_bytes()
    assert main(["phrases", "in.csv", *options]) == 1
    assert message in capsys.readouterr().err
    assert os.listdir() == ["in.csv"] and (tmp_path / "in.csv").read_bytes() == before


@pytest.mark.parametrize("value", ["3", "1.5", "-2", "2024-01-31", "50%"])
def test_a_column_of_numbers_is_not_taken_for_the_captions(tmp_path, capsys, value):
    (tmp_path / "in.csv").write_text(f"id,score\n007,{value}\n008,{value}\n")
    flags = "--format", "table", "--output", str(tmp_path / "out.csv")
    assert main(["phrases", str(tmp_path / "in.csv"), *flags]) == 1
    assert "--caption-column" in capsys.readouterr().err


@pytest.mark.parametrize("output", ["csv", "parquet"])
def test_two_jobs_write_the_same_rows(phrases, tmp_path, monkeypatch, output):
    monkeypatch.setattr(BATCH, 200)
    rows = [(f"{n:03}", "a dog on a sofa " * (n % 5)) for n in range(100)]
    path = write_table(tmp_path / "in.csv", rows)
    assert phrases(path, output, "--jobs", "2") == phrases(path, output)


@pytest.mark.parametrize("text", ["", "id,caption\n", "id,caption\n1,\n"])
def test_an_input_with_no_captions_leaves_the_old_output(tmp_path, capsys, text):
    source, output = save(tmp_path / "in.csv", text), save(tmp_path / "out.csv", "old")
    assert main(["phrases", str(source), "--output", str(output)]) == 1
    assert "holds no captions" in capsys.readouterr().err and output.read_text() == "old"


@pytest.mark.parametrize("way", ["redirected", "piped", "link", "folder"])
def test_the_input_is_never_the_output(tmp_path, monkeypatch, capsys, way):
    path = write_table(tmp_path / ("in.parquet" if way == "folder" else "in.csv"), CAPTIONS)
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(path)
    with open(path) as file:
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(before)))
        if way == "redirected":
            monkeypatch.setattr("sys.stdin", file)
        source = {"link": tmp_path / "link", "folder": tmp_path}.get(way, "-")
        assert main(["phrases", str(source), "--output", str(path)]) == 1
    assert "is the input" in capsys.readouterr().err and path.read_bytes() == before


def test_arrow_tables_keep_their_types_with_nulls_and_when_empty():
    texts = pa.array([None, "A dog", "A cat"]).dictionary_encode()
    table = phrase_table(texts, pa.chunked_array([[1, None, 2**60 + 1]]), labels=["NP"])
    assert table["id"].to_pylist() == [None, 2**60 + 1]
    assert table["text"].to_pylist() == ["A dog", "A cat"]
    assert phrase_table([None], pa.array([1])).schema == table.schema
    for ids in ([1], ["a"]):
        empty, full = (pa.table(find_phrases([text], ids)) for text in ("", "A dog"))
        assert empty.schema == full.schema


def test_a_torch_model_works_in_two_jobs_with_any_number_of_threads(tmp_path):
    pytest.importorskip("torch")
    source = save(tmp_path / "in.txt", "a dog runs on the grass\n" * 3)
    command = [sys.executable, "-m", "vgnsl_plugin", "phrases", source, "--jobs", "2"]
    command += ["--model", SAMPLES / "parser-v1/onlstm", "--output", tmp_path / "out.csv"]
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    subprocess.run(command, env=environment, check=True, timeout=300)
    assert read_table(tmp_path / "out.csv")["id"] == list("111112222233333")


def test_the_command_reads_a_pipe_and_imports_no_library_that_it_does_not_use(tmp_path):
    code = "import sys; from vgnsl_plugin.cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "phrases", "-", "--output", tmp_path / "out.csv"]
    for _ in range(2):  # the first run may have to compile
        done = subprocess.run(command + BASE_NPS, input=b"id,text\n07,A dog\n", capture_output=True)
        assert done.returncode == 0
    modules = set(done.stdout.decode().split())
    assert "numba" in modules and not modules & {"torch", "pandas", "scipy.linalg", "spacy"}
    assert brief(read_table(tmp_path / "out.csv")) == [("07", 0, 5, "A dog")]
