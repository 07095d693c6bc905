import gzip
import io
import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.toy_parser import ToyParser
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.cli import main
from vgnsl_plugin.files import read_lines, stream_lines
from vgnsl_plugin.files.limits import MAX_TOKENS


@pytest.fixture
def parse(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "in.txt").write_bytes(text.encode())
        assert main(["parse", str(tmp_path / "in.txt"), *options]) == 0
        return capsys.readouterr()

    return run


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr("vgnsl_plugin.cli.parse.load_parser", lambda *_: ToyParser())


def test_every_line_gets_one_record(parse, monkeypatch):
    monkeypatch.setattr("vgnsl_plugin.files.text_files._BLOCK", 8)
    text = "\ufeffA t-shirt.\r\n\n \nyes\na\u2028(b)"
    assert parse(text, "--model", "left", "--format", "paper").out.split("\n") == [
        *["( ( A t-shirt ) . )", "", "", "( yes )", "( ( ( a -LRB- ) b ) -RRB- )", ""]
    ]


def test_tokenised_text_is_left_as_it_is_for_the_default_model(parse):
    tokens = ["A", "dog's", "ball", "on", "grass."]
    assert parse(" ".join(tokens), "--tokenized").out == f"{load_parser().parse([tokens])[0]}\n"


def test_json_lines(parse, toy):
    first, empty = map(json.loads, parse("Cats nap\n\n", "--format", "jsonl").out.splitlines())
    assert first == {
        "tokens": ["Cats", "nap"],
        "trees": "(X (XX Cats) (XX nap))",
        "constituents": [[0, 2]],
        "confidences": [0.5],
        "concreteness": [0.4, 0.3],
        "offsets": [[0, 4], [5, 8]],
    }
    assert (empty["tokens"], empty["trees"]) == ([], "")


def test_offsets_are_into_the_line_as_written(parse):
    line = " A cafe\u0301 with  a door."
    record = json.loads(parse(line + "\r\n", "--format", "jsonl", "--model", "phrases_en").out)
    assert record["tokens"] == ["A", "café", "with", "a", "door", "."]
    assert record["offsets"] == [[1, 2], [3, 8], [9, 13], [15, 16], [17, 21], [21, 22]]
    assert "a door" in [line[p["start_char"] : p["end_char"]] for p in record["phrases"]]


TABLE = 'id,caption\n007,"a hen, a fox"\nb,\nc,owls hoot\n'


def test_a_column_of_a_table(parse):
    out, err = parse(TABLE, "--model", "left", "--caption-column", "caption", "--format", "jsonl")
    records = [(r["id"], r["tokens"], r["offsets"][-1:]) for r in map(json.loads, out.splitlines())]
    assert records == [
        ("007", ["a", "hen", ",", "a", "fox"], [[9, 12]]),
        ("b", [], []),
        ("c", ["owls", "hoot"], [[5, 9]]),
    ]
    assert not err


def test_a_table_needs_no_option_and_can_be_read_as_lines(parse):
    options = ["--model", "left", "--format", "paper"]
    assert parse(TABLE, *options).out.endswith("fox )\n\n( owls hoot )\n")
    assert parse(TABLE, *options, "--input-format", "lines").out.count("\n") == 4


@pytest.mark.parametrize(
    ("line", "options"),
    [("a b", []), ("7,a b", ["--caption-column", "2"]), ("(S (A a) (B b))", ["--gold"])],
)
def test_a_file_is_parsed_as_it_is_read(tmp_path, capsys, line, options):
    """Records come out before the reader meets a fault near the end."""
    (tmp_path / "in.txt").write_text(f"{line + ' ' * 60}\n" * 6000 + "\0")
    assert main(["parse", str(tmp_path / "in.txt"), "--model", "left", *options]) == 1
    out, err = capsys.readouterr()
    assert out.count("\n") > 2000 and "line 6001" in err


@pytest.mark.parametrize("form", ["text", "svg", "html"])
@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ([], (True, False)),
        (["--shade", "concreteness"], (False, True)),
        (["--shade", "both"], (True, True)),
        (["--shade", "none"], (False, False)),
    ],
)
def test_shading(parse, toy, form, options, shown):
    out, err = parse("Cats nap\n\n", "--format", form, *options)
    assert ("0.50" in out, "0.40" in out, err) == (*shown, "")


def test_a_labelled_picture_without_shading_keeps_its_labels(parse):
    options = ["--model", "phrases_en", "--format", "svg", "--shade"]
    shaded, plain = (parse("Dogs on grass", *options, shade).out for shade in ("both", "none"))
    assert plain.count(">NP<") == shaded.count(">NP<") > 0
    assert "grass (" in shaded and "grass (" not in plain


def test_shading_by_what_the_model_lacks_warns(parse):
    options = ["--model", "left", "--format", "text"]
    assert parse("a b", *options).err == ""
    assert "no concreteness and no confidence" in parse("a b", *options, "--shade", "both").err


def test_many_trees_make_one_svg_document_or_one_page(parse, toy):
    root = ElementTree.fromstring(parse("a b\n\nc d\n", "--format", "svg").out)
    assert [node.text for node in root.iter() if node.get("class") == "word"] == list("abcd")
    page = parse("a b\n\n<script>c</script>\n", "--format", "html", "--tokenized").out
    assert page.count("<figure") == 3
    assert "<script" not in page and "src=" not in page


def test_gold_against_predicted(parse):
    gold, options = "(S (NP (DT a) (NN cat)) (VBZ naps))", ["--gold", "--model", "right"]
    assert parse(gold, *options).out == "(X (XX a) (X (XX cat) (XX naps)))\n"
    record = json.loads(parse(gold, *options, "--format", "jsonl").out)
    assert record["gold_constituents"] == [[0, 3], [0, 2]]
    art = parse(gold, *options, "--format", "text").out
    assert "NP*" in art and "S*" not in art
    assert parse(gold, *options, "--format", "html").out.count("phrase differs") == 2


def test_the_language_sets_the_tokeniser_and_a_mismatch_warns(parse, toy):
    out, err = parse("z.B. don't", "--language", "de", "--format", "paper")
    assert out == "( z.B. don't )\n"
    assert "'en', not 'de'" in err


def test_a_missing_file_or_model_is_an_error(capsys):
    assert main(["parse", "--model", "left", "missing.txt"]) == 1
    assert main(["parse", "--model", "missing.tar.gz"]) == 1
    out, err = capsys.readouterr()
    assert not out and "missing.txt: can't be read" in err and "missing.tar.gz: no such" in err


def test_a_pipe_is_answered_before_it_closes():
    command = [sys.executable, "-m", "vgnsl_plugin", "parse", "--model", "left", "--tokenized"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        process.stdin.write("un café\n".encode())
        process.stdin.flush()
        assert process.stdout.readline().decode() == "(X (XX un) (XX café))\n"
        assert process.communicate(b"end", timeout=60)[0] == b"(X (XX end))\n"


class Trickle(io.RawIOBase):
    """A pipe that delivers one byte at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:1])


def piped(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Trickle(data))))
    return list(stream_lines("-"))


def test_a_pipe_gives_the_lines_that_a_file_would(monkeypatch):
    data = "\ufeffcafe\u0301\r\n\rb\x0cc\n\nend".encode()
    assert piped(monkeypatch, data) == ["café", "", "b\x0cc", "", "end"]
    with pytest.raises(InputError, match="standard input, line 2: is not utf-8"):
        piped(monkeypatch, "é\n".encode() + b"caf\xe9\n")
    with pytest.raises(InputError, match="standard input, line 3: has a NUL"):
        piped(monkeypatch, b"a\nb\nc\0")


@given(st.text("ae\u0301\r\n\ufeff\x1a\x85", max_size=12))
def test_a_pipe_and_a_file_agree_on_any_line_ends(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        assert piped(patch, text.encode()) == read_lines(path)


@pytest.mark.parametrize(
    "data",
    ["café\n".encode("utf-16"), gzip.compress("café".encode(), mtime=0)],
)
def test_a_pipe_may_carry_utf_16_or_gzip(monkeypatch, data):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    with open(reading) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert list(stream_lines("-")) == ["café"]


@pytest.mark.parametrize("model", ["vgnsl_hi", "grammar_en"])
def test_parsing_has_no_limit_on_tokens(parse, model):
    out = parse("a dog " * MAX_TOKENS, "--model", model, "--tokenized").out
    assert (out.count("(XX "), out.count("(X ")) == (2 * MAX_TOKENS, 2 * MAX_TOKENS - 1)


def test_what_is_too_long_is_refused(monkeypatch, tmp_path, capsys):
    (tmp_path / "long.txt").write_text("a b\n" + "a " * 2001)
    assert main(["parse", str(tmp_path / "long.txt"), "--model", "left", "--format", "text"]) == 1
    assert "sentence 2 has 2,001 tokens" in capsys.readouterr().err
    monkeypatch.setattr("vgnsl_plugin.files.limits.MAX_LINE_LENGTH", 3)
    with pytest.raises(InputError, match="line 2: the line is longer"):
        piped(monkeypatch, b"abc\nabcd")


@pytest.mark.parametrize("form", ["brackets", "paper", "jsonl", "text", "svg", "html"])
def test_no_control_character_reaches_a_terminal(parse, form):
    out = parse("a \x1b]0;title\x07 \x1b[31m\x9b\x7fdog", "--model", "left", "--format", form).out
    assert "dog" in out and not set(out) & set("\x1b\x07\x9b\x7f")


def test_text_in_another_language_gets_one_plain_warning(parse):
    text = "Ein alter Mann sitzt auf einer Bank im Park.\nZwei Hunde laufen über eine Wiese.\n"
    (line,) = parse(text * 2000, "--model", "phrases_en").err.splitlines()
    assert line.startswith("vgnsl: warning: the text does not look like the model's language")


def test_codes_and_traces_are_no_tokens(parse):
    gold = """( (CODE <TURN>))
( (S (EDITED (CODE <disfluency>) (NP (PRP we)) (CODE </disfluency>)) (NP-SBJ (PRP we))
  (NP *con*-D) (CP (C 0) (NP-OB1 *) (VP (VBD painted) (UH *sigh*))) (. .)))"""
    record = json.loads(parse(gold, "--gold", "--model", "right", "--format", "jsonl").out)
    assert record["tokens"] == ["we", "we", "painted", "*sigh*", "."]


@pytest.mark.parametrize("text", ["", "#1:1.[101] S(agent:NP(Head:Nab:小貓)|Head:VA11:跑)#。(A)\n"])
def test_a_file_with_no_trees_is_an_error(tmp_path, capsys, text):
    (tmp_path / "a.trees").write_bytes(text.encode())
    assert main(["parse", "--gold", str(tmp_path / "a.trees"), "--model", "right"]) == 1
    assert "a.trees: holds no trees" in capsys.readouterr().err
