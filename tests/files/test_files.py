import bz2
import gzip
import io
import lzma
import unicodedata
import zipfile

import numpy as np
import pytest

from tests.support.scenes import lines, save
from vgnsl_plugin.cli import main
from vgnsl_plugin.corpora.vectors import read_vectors
from vgnsl_plugin.files import InputError, limits, read_lines, read_text, replacing, stream_lines

LINES = ["Zoë’s café", "", "ein „Gruß“ für dich", "l'été à Noël"]
TEXT = lines(LINES)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAVED = {
    **{encoding: TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")},
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "nfd": unicodedata.normalize("NFD", TEXT),
    "no last line end": TEXT[:-1],
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": zipped(a=TEXT),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_lines(tmp_path, way):
    path = save(tmp_path / "a.txt", SAVED[way])
    assert read_lines(path) == list(stream_lines(path)) == LINES


def test_joined_and_twice_converted_files(tmp_path):
    assert read_lines(save(tmp_path / "a", "\ufeffa\r\r\n\ufeffb\r\n\x1a")) == ["a", "b"]


def test_only_line_ends_split(tmp_path):
    line = "a\x0b\x0c\x1c\x85\u2028\u2029b"
    assert read_lines(save(tmp_path / "a", line + "\n\n")) == [line, ""]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert read_lines("-") == LINES


@pytest.mark.parametrize(
    "content, message",
    [
        ("a\nсобака бежит".encode("cp1251"), "line 2: is not utf-8 .* --encoding"),
        ("a\n犬が走る".encode("shift_jis"), "line 2: is not utf-8"),
        ("café\n".encode() + "café".encode("cp1252"), "line 2: is not utf-8"),
        ("a\nb".encode("utf-16")[:-1], "line 2: is not utf-16"),
        (b"a dog runs\nand a cat sits\0\n", "line 2: has a NUL"),
        ("a\nb".encode("utf-16-le"), "line 1: has a NUL .* --encoding"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-12], "cut short"),
        (lzma.compress(TEXT.encode())[:-12], "cut short"),
        (zipped(a="", b=""), "zip of 2 files"),
        (zipped(**{"[Content_Types].xml": ""}), "save it as CSV"),
        (b"\x93NUMPY\1\0", "is not utf-8 text"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_lines(save(tmp_path / "a.txt", content))


@pytest.mark.parametrize(
    "text, encoding",
    [("Bir köpek koşuyor", "cp1254"), ("un café", "mac_roman"), ("mały pies", "cp1250")],
)
def test_another_code_page_is_refused_until_it_is_named(tmp_path, text, encoding):
    path = save(tmp_path / "a", f"a\n{text}".encode(encoding))
    assert read_lines(path, encoding) == list(stream_lines(path, encoding)) == ["a", text]
    with pytest.raises(InputError, match="line 2: is not utf-8 .* --encoding"):
        read_lines(path)
    assert read_text(save(path, text.encode("utf-8-sig")), encoding) == text


@pytest.mark.parametrize("encoding", ["klingon", "hex", "utf-16", "ascii"])
def test_a_wrong_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(InputError, match=encoding):
        read_text(save(tmp_path / "a", "cafés"), encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_block_may_end_anywhere(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr("vgnsl_plugin.files.text_files._BLOCK", 64)
    for length in range(70):
        text = ("a dog runs on " * 5)[:length] + "😊"
        path = save(tmp_path / "a", f"the {text}\r\nend".encode(encoding))
        assert list(stream_lines(path)) == [f"the {text}", "end"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="gone.txt: can't be read"):
        read_lines(tmp_path / "gone.txt")


@pytest.mark.parametrize("reader", [read_lines, stream_lines])
def test_the_line_limit(tmp_path, reader):
    longest = "x" * limits.MAX_LINE_LENGTH
    assert list(reader(save(tmp_path / "a", f"a\n{longest}\n"))) == ["a", longest]
    for excess in ("x", longest * 9):
        with pytest.raises(InputError, match="line 2: the line is longer than the limit"):
            list(reader(save(tmp_path / "a", f"a\n{longest}{excess}\n")))


def test_json_may_be_one_long_line_but_no_file_is_endless(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 10)
    monkeypatch.setattr(limits, "MAX_TEXT_LENGTH", 1000)
    assert len(read_text(save(tmp_path / "a", '{"' + "x" * 500))) == 502
    with pytest.raises(InputError, match="limit of 1,000 characters"):
        read_text(save(tmp_path / "a", gzip.compress(b"a\n" * 501)))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = save(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    target = save(tmp_path / "private/a", "old")
    target.chmod(0o640)
    (tmp_path / "link").symlink_to(target)
    with replacing(tmp_path / "link") as partial:
        partial.write_text("new")
        assert not partial.stat().st_mode & 0o077
    assert (tmp_path / "link").is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)


@pytest.mark.parametrize("header", ["", "6 2\n"])
def test_word_vectors(tmp_path, header):
    text = "Dog 9 9\ndog 1 2 \nCafé 3 4\ncat name@x 7 7\ncat -5e-1 6\n\xa0 0 0\n"
    path = save(tmp_path / "v.gz", gzip.compress((header + text).encode()))
    vectors = read_vectors(path, {"dog", "café", "cat", "absent"})
    assert {word: vector.tolist() for word, vector in vectors.items()} == {
        "dog": [1, 2],
        "café": [3, 4],
        "cat": [-0.5, 6],
    }
    assert vectors["dog"].dtype == np.float32


def test_vectors_take_an_encoding(tmp_path):
    path = save(tmp_path / "v", "koş 1 2\n".encode("cp1254"))
    assert list(read_vectors(path, {"koş"}, "cp1254")) == ["koş"]
    assert list(read_vectors(save(path, b"\xc3\xa9 1\nx\xc3 2\ndog 3"), {"é", "dog"})) == [
        "é",
        "dog",
    ]


@pytest.mark.parametrize(
    "text, message",
    [
        ("a 1 2\ndog 1\n", "line 2: 'dog' has 1 values, not 2"),
        ("a 1 2\ndog 1 2 3\n", "line 2: 'dog' has 3 values, not 2"),
        ("a 1 2\ndog 1 nan\n", "line 2: has a NaN"),
        ("dog 0,5 1,5\n", "line 1: is not a word followed by numbers"),
        ("3 2\ndog 1 2\n", "promises 3 words, and it has 1"),
        ("\n", "holds no word vectors"),
    ],
)
def test_bad_word_vectors(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_vectors(save(tmp_path / "v", text), {"dog"})


def test_a_failed_write_names_the_file_and_the_cause(tmp_path):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, before[1]))
    try:
        failure = pytest.raises(OSError, match="a.npy: can't be written: (the disk|File too large)")
        with failure, replacing(tmp_path / "a.npy") as partial, partial.open("wb") as file:
            file.seek(1 << 24)
            np.ones(9999).tofile(file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    with pytest.raises(FileNotFoundError, match="other"), replacing(tmp_path / "a"):
        (tmp_path / "other").read_text()


def test_a_report_survives_a_narrow_code_page(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["check", str(save(tmp_path / "a", "狗 跑\n")), "--tokenized"]) == 0
    out.flush()
    assert rb"such as \u72d7" in out.buffer.getvalue()
