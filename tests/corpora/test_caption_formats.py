import json
import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.scenes import SCENES, WRITERS, flat, lines, pairs, save, write_features
from vgnsl_plugin.corpora.reading import open_captions, read_corpus
from vgnsl_plugin.files import InputError, limits

RESAVINGS = {
    "clean": str.encode,
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "nfd and blank lines": lambda text: unicodedata.normalize("NFD", text + "\n \n\n").encode(),
}

RECORDS = [{"image": "1.jpg", "caption": "A dog, running"}, {"image": "2.jpg", "caption": "A cat"}]


def entries(tmp_path, text, name="a.txt", **options):
    file = open_captions(save(tmp_path / name, text), **options)
    return [(caption.image, caption.text) for caption in file.captions]


@pytest.mark.parametrize("resaving", RESAVINGS)
@pytest.mark.parametrize("format", WRITERS)
def test_every_format_gives_the_same_pairs(tmp_path, format, resaving):
    path = WRITERS[format](tmp_path, SCENES)
    for file in filter(lambda file: file.is_file() and file.suffix != ".gz", tmp_path.rglob("*")):
        save(file, RESAVINGS[resaving](file.read_text("utf-8")))
    features = write_features(tmp_path, ["103.jpg", "999.jpg", "101.jpg", "102.jpg"])
    assert pairs(read_corpus(path, features=features)) == flat(SCENES)


TOKENS = st.sampled_from(["dog", "Zoë", "caption", "image", "x,y", *"a犬😀,;|\"'()[{#\\7"])
# Without quoting, a final separator can't be told from an empty last column.
CAPTIONS = st.lists(TOKENS, max_size=5).map(lambda tokens: " ".join(tokens).rstrip("| "))


@settings(max_examples=40)
@pytest.mark.parametrize("format", WRITERS)
@given(groups=st.lists(st.tuples(CAPTIONS, CAPTIONS), min_size=1, max_size=4))
def test_any_captions_survive_any_format(tmp_path_factory, format, groups):
    folder = tmp_path_factory.mktemp(format)
    scenes = {"100.jpg": ["A plain start", "And another"]}
    scenes |= {f"{101 + index}.jpg": group for index, group in enumerate(groups)}
    scenes["200.jpg"] = ["A plain end", ""]
    features = write_features(folder, list(scenes)[::-1])
    corpus = read_corpus(WRITERS[format](folder, scenes), features=features, tokenized=True)
    assert pairs(corpus) == flat(scenes)


@settings(max_examples=40)
@pytest.mark.parametrize("format", sorted(set(WRITERS) - {"multi30k"}))
@given(where=st.floats(0, 1), cut=st.integers(0, 12), new=st.text('"\n\t,;|[]{}:#1 x', max_size=3))
def test_damage_is_refused_or_stays_local(tmp_path_factory, format, where, cut, new):
    folder = tmp_path_factory.mktemp(format)
    scenes = {
        f"{n}.jpg": [f"w{n} is the first one", f"w{n} comes after it"] for n in (204, 305, 406)
    }
    path = WRITERS[format](folder, scenes)
    text = path.read_text()
    features = write_features(folder, list(scenes)[::-1])
    # Damage within a word is never a reason to refuse, and changes that word alone.
    save(path, text.replace("first", "fir5t", 1))
    expected = [("204.jpg", "w204 is the fir5t one"), *flat(scenes)[1:]]
    assert pairs(read_corpus(path, features=features, tokenized=True)) == expected
    start = int(where * len(text))
    save(path, text[:start] + new + text[start + cut :])
    with suppress(InputError):
        for name, caption in pairs(read_corpus(path, features=features, tokenized=True)):
            assert (name, caption) in flat(scenes) or caption not in dict(
                map(reversed, flat(scenes))
            )


@pytest.mark.parametrize(
    "text",
    [
        "image,caption\n1.jpg,A dog, running\n2.jpg,A cat\n",
        'sep=,\nImage , Caption ,\n"1.jpg" , "A dog, running" ,\n,,\n2.jpg,A cat,\n',
        'Exported by: us\ncaption,notes,image\n"A dog, running",x y,1.jpg\n\nA cat,,2.jpg\n',
        "1.jpg\tA dog, running\n2.jpg\tA cat\n",
        "1.jpg,A dog, running\n2.jpg,A cat\n",
        "1.jpg|0|A dog, running\n2.jpg|0|A cat\n",
        "image;Beschreibung\n1.jpg;A dog, running\n2.jpg;A cat\n",
        "image_name| comment_number| comment\n1.jpg| 0| A dog, running\n2.jpg| 4   A cat\n",
        "image\tcaption\n1.jpg\tA dog, running\nimage\tcaption\n2.jpg A cat\n",
        '1.jpg#0\t"A dog, running"\n2.jpg#0\tA cat\n',
        "1.jpg#0 A dog, running\n2.jpg#0\tA cat\n",
        "1.jpg A dog, running\n2.jpg  A cat\n",
        "1.jpg: A dog, running\n\n2.jpg: A cat\n",
        "1.jpg#enc#0 A dog, running\n2.jpg#enc#0\tA cat\n",
        '"1.jpg A dog, running"\n2.jpg A cat\n',
        '{"1.jpg": ["A dog, running"], "2.jpg": "A cat"}',
        '{"1.jpg": {"text": "A dog, running"}, "2.jpg": [{"text": "A cat"}]}',
        '{"v": 1, "data": {"1.jpg": "A dog, running", "2.jpg": "A cat"}}',
        '{"image": ["1.jpg", "2.jpg"], "caption": ["A dog, running", "A cat"]}',
        '{"image": {"0": "1.jpg", "1": "2.jpg"}, "text": {"0": "A dog, running", "1": "A cat"}}',
        '{"0": {"img": "1.jpg", "a": "A dog, running"}, "1": {"img": "2.jpg", "a": "A cat"}}',
        *(
            json.dumps({"version": "1 a", key: RECORDS})
            for key in ("data", "images", "annotations", "captions", "train")
        ),
        lines(json.dumps(record | {"annotations": [{"box": 1}]}) for record in RECORDS),
        '[{"file_name": "1.jpg", "a": "A dog, running"}, {"file_name": "2.jpg", "a": "A cat"}]',
    ],
)
def test_tables_as_people_write_them(tmp_path, text):
    assert entries(tmp_path, text) == [("1.jpg", "A dog, running"), ("2.jpg", "A cat")]


@pytest.mark.parametrize("name", ["1000268201_693b08cb0e", "COCO_val_0042#1", "goat.JPG"])
def test_other_spellings_of_a_name(tmp_path, name):
    assert entries(tmp_path, f"{name} 2 goats\n") == [(name.partition("#")[0], "2 goats")]


@pytest.mark.parametrize(
    "text",
    ["2019 ford focus\n2 dogs", "photo, text, blurry\ncat, dog\nbird", "a.jpg is a name\nb\nc"],
)
def test_captions_that_only_resemble_a_table(tmp_path, text):
    assert entries(tmp_path, text) == [(None, line) for line in text.split("\n")]


def test_a_treebank_with_markup_is_not_plain_lines(tmp_path):
    text = "*x* A notice *x*\n<S ID=1>\n(NP (DT a) (NN goat))\n</S>\n"
    assert entries(tmp_path, text) == [(None, "a goat")]


def test_one_record_is_not_a_container(tmp_path):
    text = json.dumps(RECORDS[0] | {"annotations": [{"caption": "a box"}]})
    assert entries(tmp_path, text) == [("1.jpg", "A dog, running")]


def test_a_first_caption_is_not_taken_for_a_header(tmp_path):
    assert entries(tmp_path, "A dog runs\nA cat\n", "a.csv") == [
        (None, "A dog runs"),
        (None, "A cat"),
    ]
    assert entries(tmp_path, "7,A dog\n8,A cat\n", "a.csv") == [("7", "A dog"), ("8", "A cat")]
    assert entries(tmp_path, "text\nA dog\n\nA cat\n\n", "a.csv") == [
        (None, "A dog"),
        (None, ""),
        (None, "A cat"),
    ]
    with pytest.raises(InputError, match="line 1: may be a header, a row or"):
        entries(tmp_path, "dog,A dog runs\ncat,A cat sits\n", "a.csv")


def test_the_encoding_reaches_the_files_beside_the_captions(tmp_path):
    save(tmp_path / "x_ids.txt", "koşu.jpg\n".encode("cp1254"))
    save(tmp_path / "x_trees.txt", "( köpek koşuyor )\n".encode("cp1254"))
    text = "köpek koşuyor".encode("cp1254")
    assert entries(tmp_path, text, "x_caps.txt", encoding="cp1254") == [
        ("koşu.jpg", "köpek koşuyor")
    ]
    assert read_corpus(tmp_path / "x_caps.txt", encoding="cp1254").captions == [
        ["köpek", "koşuyor"]
    ]


def test_empty_captions_are_counted(tmp_path, caplog):
    read_corpus(save(tmp_path / "a.jsonl", '{"text": "a"}\n{"txt": "b"}\n{"text": null}\n'))
    assert "empty captions (2): line 2, line 3" in caplog.text


def test_several_captions_in_a_row(tmp_path):
    expected = [("1.jpg", "a b"), ("1.jpg", "c d")]
    assert entries(tmp_path, "image,caption_1,caption_2\n1.jpg,a b,c d\n") == expected
    assert entries(tmp_path, "image,raw\n1.jpg,\"['a b', 'c d']\"\n") == expected


def test_a_stray_quote_swallows_no_rows(tmp_path):
    text = 'image\tcaption\n1.jpg\t" Stop\n2.jpg\t"two\nlines"\n3.jpg\t"Go" sign\n'
    assert [text for _, text in entries(tmp_path, text)] == ['" Stop', "two\nlines", '"Go" sign']


def test_a_table_of_one_column_loses_its_quotes(tmp_path):
    text = '"A dog, running"\nA cat\n"A ""closed"" sign"\n'
    found = [text for _, text in entries(tmp_path, text, "a.csv")]
    assert found == ["A dog, running", "A cat", 'A "closed" sign']


def test_titles_and_rows_without_an_image_are_counted(tmp_path, caplog):
    text = "Our photos\n\nimage,caption\n1.jpg,a b\n,c d\n2.jpg,\n"
    assert entries(tmp_path, text) == [("1.jpg", "a b"), ("2.jpg", "")]
    assert "title lines above the header (1): line 1" in caplog.text
    assert "name no image (1): line 5" in caplog.text


def test_columns_can_be_named(tmp_path):
    text = "photo,english,german\n1.jpg,a dog,ein Hund\n"
    with pytest.raises(InputError, match="which column holds the captions: english, german"):
        entries(tmp_path, text)
    assert entries(tmp_path, text, caption_column="German") == [("1.jpg", "ein Hund")]
    with pytest.raises(InputError, match="no column 'french'; it has photo, english, german"):
        entries(tmp_path, text, caption_column="french")


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "holds no captions"),
        ("image,caption\n", "holds no captions"),
        ("image,caption\n1.jpg,\n2.jpg,\n", "holds no captions"),
        ('image,caption\n1.jpg,"a b\n2.jpg,c d"\n', "line 2: a quote opens a cell"),
        ("caption,image\na, b,1.jpg\nc d,2.jpg\n", "line 2: has 3 cells for 2 columns"),
        ("image,caption\n1.00027E+09,a b\n", "line 2: the image id 1.00027E"),
        ("image,caption,Caption\n1.jpg,a,b\n", "two columns named 'caption'"),
        ('{"text": "a"}\n{"text": "b",}\n', "line 2: is not valid JSON"),
        ('{"text": "a"}\n{"text": 3}\n', "line 2: the caption 3 is not text"),
        ('{"text": "a \\ud83d"}\n', "line 1: the caption .* is not text"),
        ('{"images": [{"id": 1}], "annotations": [3]}', "3 is not a JSON object"),
        ('{"annotations": []}', "holds no captions"),
        ('["a b", [[0, 1]]]\n["a b", [[0, 2]]]\n', "line 2: .0, 2. is not an inclusive span"),
        ('["a b c", [[0, 1], [1, 2]]]\n', "line 1: the span .1, 2. crosses"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ("```\nimage,caption\n1.jpg,a\n2.jpg,b\n```\n", "Markdown code fence"),
        ("Bild;Beschreibung\n1.jpg;a b\n2.jpg;c d\n", "line 1: may be a header"),
        ("1.jpg#0\ta b\nstray words\n2.jpg#0\tc d\n", "line 2: doesn't start with an image"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        entries(tmp_path, text)


def test_vcpcfg_spans_are_inclusive(tmp_path):
    save(tmp_path / "val_caps.json", '["a cat sleeps", [[0, 1], [0, 2]], ["NP", "S"]]\n')
    (tree,) = read_corpus(tmp_path, split="dev").trees
    assert (tree.spans, tree.labels) == ([(0, 3), (0, 2)], [("S", 0, 3), ("NP", 0, 2)])


def test_splits_are_never_mixed_unasked(tmp_path):
    images = [
        {"filename": f"{n}.jpg", "split": split, "sentences": [{"raw": split}]}
        for n, split in enumerate(["train", "val", "restval", "test"])
    ]
    path = save(tmp_path / "a.json", json.dumps({"images": images}))
    assert read_corpus(path, split="train").captions == [["train"]]
    assert read_corpus(path, split="val").captions == [["val"]]
    assert read_corpus(path, split="train+restval").captions == [["train"], ["restval"]]
    assert read_corpus(path, split=str(save(tmp_path / "list", "3.jpg\n"))).captions == [["test"]]
    assert len(read_corpus(path, split="all")) == 4
    for split in (None, "other"):
        with pytest.raises(InputError, match="train, dev, restval, test"):
            read_corpus(path, split=split)


def test_flickrs_lists_and_an_image_folders_subfolders_are_splits(tmp_path):
    path = WRITERS["flickr"](tmp_path, SCENES)
    save(tmp_path / "Flickr_8k.devImages.txt", "102.jpg\n")
    assert [caption.image for caption in open_captions(path, split="dev").captions] == [
        "102.jpg"
    ] * 2
    for split in ("train", "validation"):
        save(tmp_path / split / "metadata.csv", f"file_name,prompt\n1.jpg,in {split}\n")
    (caption,) = open_captions(tmp_path, split="dev").captions
    assert (caption.image, caption.text) == ("validation/1.jpg", "in validation")


def test_multi30k_files_must_be_parallel(tmp_path):
    path = WRITERS["multi30k"](tmp_path, SCENES)
    assert len(read_corpus(tmp_path)) == 6
    with pytest.raises(InputError, match="no 'de' captions .* languages are en"):
        read_corpus(tmp_path, language="de")
    save(path, "a\nb\n")
    with pytest.raises(InputError, match="has 2 captions, but .* names 3 images"):
        read_corpus(path)


def test_raw_text_is_tokenised_and_tokenised_text_is_left(tmp_path):
    raw = save(tmp_path / "raw.txt", "The dog's t-shirt, torn.\nA cat.\n")
    assert read_corpus(raw).captions[0] == ["The", "dog", "'s", "t-shirt", ",", "torn", "."]
    assert read_corpus(raw, tokenized=True).captions[1] == ["A", "cat."]
    done = save(tmp_path / "done.txt", "It cannot\u00a0fly .\nA\tbat.\n")
    assert read_corpus(done).captions == [["It", "cannot", "fly", "."], ["A", "bat."]]


def test_the_caption_limit(tmp_path):
    longest = " ".join(["a"] * limits.MAX_TOKENS)
    assert len(read_corpus(save(tmp_path / "a", longest)).captions[0]) == limits.MAX_TOKENS
    with pytest.raises(InputError, match="line 2: the caption has 10,001 tokens"):
        read_corpus(save(tmp_path / "a", lines(["a", f"{longest} a"])))


def test_multi30k_as_published(real_data):
    published = real_data / "multi30k/as_published"
    for language in ("de", "fr"):
        expected = read_corpus(real_data / f"multi30k/{language}_dev_caps.txt").captions
        assert read_corpus(published / f"task1/tok/val.lc.norm.tok.{language}").captions == expected
    assert len(read_corpus(published / "task1/raw/val.en.gz")) == 1014
    task2 = read_corpus(published / "task2/raw/val.1.de.gz")
    assert np.array_equal(task2.image_rows, np.arange(5070) // 5)
