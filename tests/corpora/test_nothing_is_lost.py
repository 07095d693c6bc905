"""Whatever might hold captions is read, named in the summary, or refused."""

import gzip
import io
import json
import lzma

import pyarrow as pa
import pytest

from tests.support.layouts import jsonl, parquet, read, saved, tar
from tests.support.scenes import save
from vgnsl_plugin.cli import main
from vgnsl_plugin.files import InputError, limits

DOG, CAT, COW = "A dog runs.", "A cat sits.", "A cow eats."
DOGS, CATS = parquet(caption=[DOG]), parquet(caption=[CAT])
NUMBERED, NAMED = [(1, DOG), (2, CAT)], [("a.jpg", DOG), ("b.jpg", CAT)]
KEYED, SEVENS = [("a", DOG), ("b", CAT)], [(7, DOG), (8, CAT)]
OWN_IDS = tar(("0.json", {"id": "a", "caption": DOG}), ("1.json", {"id": "b", "caption": CAT}))
ALTS = [{"image": "a.jpg", "alt": DOG}, {"image": "b.jpg", "alt": CAT}]
TURNS = {"from": ["human", "gpt"], "value": ["<image>\nWhat is it?", DOG]}
MANY = [{"caption": DOG}] * 300

# The files, their captions with their ids, and any options.
READ = {
    "partitions": (
        {f"id={n}/part-0.parquet": DOGS for n in (101, 205, 9)},
        [(101, DOG), (205, DOG), (9, DOG)],
    ),
    "escaped and null partitions": (
        {"k=a%20b/n=1/0.parquet": DOGS, "k=__HIVE_DEFAULT_PARTITION__/n=2/0.parquet": CATS},
        [(None, CAT), ("a b", DOG)],
        {"id_column": "k"},
    ),
    "a partition that the files repeat": (
        {f"id={n}/0.parquet": parquet(id=[n], caption=[text]) for n, text in SEVENS},
        SEVENS,
    ),
    "captions as partitions": (
        {f"prompt={text}/0.parquet": parquet(seed=[1]) for text in (CAT, DOG)},
        [(1, CAT), (2, DOG)],
    ),
    "shard names": ({"a.parquet": DOGS, "b.parquet.gzip": CATS}, NUMBERED),
    "upper-case shards": ({"a.parquet": DOGS, "b.PARQUET": CATS}, NUMBERED),
    "packed shards": (
        {"0.tar": tar(("a.txt", DOG)), "1.tar.xz": lzma.compress(tar(("b.txt", CAT)))},
        KEYED,
    ),
    "a chosen kind of shard": (
        {"a.parquet": DOGS, "b.parquet": CATS, "README.md": "Our data"},
        NUMBERED,
        {"format": "parquet"},
    ),
    "records inside a wrapper": (
        {"a.json": {"v": {"n": 2}, "set": {"rows": [{"id": n, "text": t} for n, t in SEVENS]}}},
        SEVENS,
    ),
    "a wrapper for each part": (
        {"a.json": {f"part{n}": {"rows": [{"id": n, "text": t}]} for n, t in SEVENS}},
        SEVENS,
    ),
    "own ids": ({"a.tar": OWN_IDS}, KEYED, {"id_column": "id"}),
    "upper-case members": ({"a.tar": tar(("a.txt", DOG), ("b.TXT", CAT))}, KEYED),
    "a suffix as a field": (
        {"a.tar": tar(("a.de.txt", "Ein Hund"), ("a.en.txt", DOG))},
        KEYED[:1],
        {"caption_column": "en.txt"},
    ),
    "a copy in the JSON": (
        {"a.tar": tar(("a.jpg", ""), ("a.json", {"caption": DOG, "width": 9}), ("a.txt", DOG))},
        KEYED[:1],
    ),
    "binary captions": (
        {"a.parquet": parquet(caption=[DOG.encode(), CAT.encode()], source=["web", "web"])},
        NUMBERED,
    ),
    "conversations by column": ({"a.parquet": parquet(conversations=[TURNS])}, NUMBERED[:1]),
    "a conversation in a cell": (
        {"a.tsv": f"id\tconversations\na\t{json.dumps([{'from': 'gpt', 'value': DOG}])}\n"},
        KEYED[:1],
    ),
    "mixed splits": ({"a.json": {"train": [{"caption": DOG}], "val": [CAT]}}, NUMBERED),
    "an unusual split": (
        {"a.json": {"train": [{"caption": DOG}], "restval": [{"caption": CAT}], "test": []}},
        NUMBERED,
    ),
    "records by id": ({"a.json": {"a": [{"caption": DOG}], "b": [{"caption": CAT}]}}, KEYED),
    "regions": (
        {"a.json": [{"regions": [{"image_id": 7, "phrase": t} for t in (DOG, CAT)], "id": 7}]},
        [(7, DOG), (7, CAT)],
    ),
    "pandas by row": ({"a.json": {"columns": ["id", "caption"], "data": SEVENS}}, SEVENS),
    "pandas' index": (
        {"a.json": {"columns": ["caption"], "index": ["a.jpg", "b.jpg"], "data": [[DOG], [CAT]]}},
        NAMED,
    ),
    "a photo with no path": (
        {"a.parquet": parquet(caption=[DOG], image=[{"bytes": b"1"}])},
        NUMBERED[:1],
    ),
    "video ids": (
        {
            "a.json": {
                "videos": [{"video_id": key, "id": 8} for key in "ab"],
                "sentences": [{"caption": t, "video_id": key, "sen_id": 5} for key, t in KEYED],
            }
        },
        KEYED,
    ),
    "one record with a list": ({"a.json": {"id": 7, "captions": [{"text": DOG}]}}, SEVENS[:1]),
    "a late column": (
        {"a.jsonl": jsonl(*[{"caption_1": DOG}] * 3000, {"caption_1": CAT, "caption_2": COW})},
        [*enumerate([DOG] * 3000 + [CAT], 1), (3001, COW)],
    ),
    "two spellings in a record": (
        {"a.jsonl": jsonl({"caption": DOG, "Caption": CAT}, {"Caption": COW})},
        [(1, DOG), (1, CAT), (2, COW)],
    ),
    "an unusual header, named": (
        {"a.csv": f'Code,Topic,Image Prompt\n11,Farm,"{DOG}"\n12,Sea,"{CAT}"\n'},
        NUMBERED,
        {"caption_column": "image prompt"},
    ),
    "numbers as names, when asked": (
        {"a.txt": f"7 {DOG}\n8 {CAT}\n"},
        [("7", DOG), ("8", CAT)],
        {"format": "flickr"},
    ),
    "zstandard": (
        {"a.jsonl.zst": pa.compress(jsonl(*MANY[:1]).encode(), "zstd", asbytes=True)},
        NUMBERED[:1],
    ),
}


@pytest.mark.parametrize("case", READ)
def test_read_whole(tmp_path, case):
    files, expected, *options = READ[case]
    captions, notes = read(saved(tmp_path, files), **dict(*options))
    assert captions == expected
    assert not notes


@pytest.mark.parametrize(
    "text",
    [
        "10000 birds over a lake",
        "20240131 a foggy street\n20240201 a sunny street",
        "RTX-40900 on a desk",
        "Room#5 with a view",
        "The logo.png on a shirt",
        "(HD photo of a dog)",
        "(A dog runs)",
        "(masterpiece (best quality))",
        "A dog.\nA cat.\nText\nA cow.",
    ],
)
def test_plain_text_loses_no_word(tmp_path, text):
    assert read(save(tmp_path / "a.txt", text)) == ([*enumerate(text.split("\n"), 1)], [])


# The files, their captions, and what the summary must name.
NOTED = {
    "another file": ({"a.parquet": DOGS, "b.jsonl": jsonl({"caption": CAT})}, [DOG], "b.jsonl"),
    "no extension": ({"a.parquet": DOGS, "000001_0": CATS}, [DOG], "000001_0"),
    "an unpaired text": ({"a.jpg": "", "a.txt": DOG, "b.txt": CAT}, [DOG], "b.txt"),
    "img2dataset": ({"0.parquet": DOGS, "0.tar": tar(("a.txt", DOG))}, [DOG], "0.tar"),
    "another member": ({"a.tar": tar(("a.txt", DOG), ("a.md", CAT))}, [DOG], "*.md"),
    "a member's own id": ({"a.tar": OWN_IDS}, [DOG, CAT], "json.id"),
    "another column": ({"a.csv": f"caption,long\n{DOG},{CAT}\n"}, [DOG], "long"),
    "another script": ({"a.csv": f"caption,ja\n{DOG},犬が走る\n"}, [DOG], "ja"),
    "a column that fills late": (
        {"a.csv": "caption,notes\n" + f"{DOG},\n" * 300 + f"{DOG},{CAT}\n"},
        [DOG] * 301,
        "notes",
    ),
    "a late field": ({"a.jsonl": jsonl(*MANY, {"caption": DOG, "b": CAT})}, [DOG] * 301, ": b"),
    "unusual ids": ({"a.parquet": parquet(SAMPLE_ID=[7], TEXT=[DOG])}, [DOG], "SAMPLE_ID"),
    "another key": ({"a.json": {"data": MANY[:1], "extra": [CAT]}}, [DOG], "extra"),
    "beside COCO's keys": (
        {"a.json": {"images": [{"id": 1, "alt": CAT}], "annotations": [{"image_id": 1} | MANY[0]]}},
        [DOG],
        "images",
    ),
}


@pytest.mark.parametrize("case", NOTED)
def test_named_in_the_summary(tmp_path, capsys, case):
    files, expected, name = NOTED[case]
    path = saved(tmp_path / "in", files)
    assert [text for _, text in read(path)[0]] == expected
    assert main(["phrases", str(path), "--model", "left", "--output", f"{tmp_path}/out.csv"]) == 0
    assert name in capsys.readouterr().err.splitlines()[-1].partition("left out")[2]


TREE = "(S (NP (DT A) (NN cat)) (VP (VBZ eats)))\n"
REFUSED = {
    "delta": ({"_delta_log/1.json": "{}", "0.parquet": DOGS}, "Delta table"),
    "delta below": ({"t/_delta_log/1.json": "{}", "t/n=1/0.parquet": DOGS}, "Delta table"),
    "iceberg": ({"metadata/v1.metadata.json": "{}", "data/0.parquet": DOGS}, "Iceberg table"),
    "a stray photo": ({"a.parquet": DOGS, "x.jpg": "", "x.txt": CAT}, "`beside` .* or `parquet`"),
    "two kinds of shard": ({"a.parquet": DOGS, "b.tar": OWN_IDS}, "`parquet` .* or `tar`"),
    "shards that differ": (
        {"a.parquet": DOGS, "b.parquet": parquet(id=[7], caption=[CAT])},
        "b.parquet: has the columns caption, id, where the first rows have caption",
    ),
    "a damaged partition": ({"n=1/0.parquet": "no", "n=2/0.parquet": DOGS}, "as Parquet"),
    "unsorted members": (
        {"a.tar": tar(("a.txt", DOG), ("b.jpg", ""), ("a.jpg", ""), ("b.txt", CAT))},
        "twice or apart",
    ),
    "a repeated member": ({"a.tar": tar(("a.txt", DOG), ("a.TXT", CAT))}, "twice or apart"),
    "joined shards": ({"a.tar": tar(("a.txt", DOG)) + tar(("b.txt", CAT))}, "`cat`"),
    "two languages": ({"a.tar": tar(("a.de.txt", "Ein Hund"), ("a.en.txt", DOG))}, "de.txt, en"),
    "a description": ({"a.json": {"description": "My pets", "data": ALTS}}, "description, data"),
    "repeated keys": ({"a.json": '{"a.jpg": "A dog.", "a.jpg": "A cat."}'}, "'a.jpg' twice"),
    "a repeated field": ({"a.jsonl": jsonl(*MANY) + '{"text": "a", "text": "b"}'}, "301: .* twice"),
    "a late name": ({"a.jsonl": jsonl(*MANY, {"text": CAT})}, "301: has text but no caption"),
    "a late id": ({"a.jsonl": jsonl(*MANY, {"id": 7, "caption": CAT})}, "301: has the columns"),
    "ids under two names": (
        {"a.jsonl": jsonl({"id": 7, "text": DOG}, {"image": "b.jpg", "text": CAT})},
        "line 2: has image but no id",
    ),
    "splits that differ": ({"a.json": {"train": MANY, "val": ALTS[:1]}}, "row 301: has"),
    "ragged columns": ({"a.json": {"id": [1, 2, 3], "caption": [DOG, CAT]}}, "a list of ids"),
    "tokens in place of text": (
        {"a.json": {"images": [{"sentences": [{"raw": DOG}, {"tokens": ["a", "cat"]}]}]}},
        "has tokens but no raw",
    ),
    "a ragged table": ({"a.json": {"columns": ["caption"], "data": [[DOG], [CAT, COW]]}}, "fit"),
    "an unknown speaker": ({"a.json": [{"messages": [{"role": "bot", "content": DOG}]}]}, "row 1"),
    "bad sentences": (
        {"a.json": {"images": [{"sentences": []}, {"filename": "b.jpg", "sentences": 5}]}},
        r"image 2 \(b.jpg\)",
    ),
    "stray quotes": (
        {"a.tsv": 'caption\tsource\n"Hello dog\tweb\nA cat.\tweb\nA pizza of 12"\tweb\n'},
        "line 2: a quote may open",
    ),
    "stray quotes in a last column": (
        {"a.csv": 'id,caption\n1,"Hello dog\n2,A pizza of 12"\n'},
        "line 2: a quote may open",
    ),
    "a caption like a header": ({"a.csv": "A dog.\nA cat.\nText\nA cow.\n"}, "3: may be a header"),
    "an unusual header": (
        {"a.csv": 'Code,Topic,Image Prompt\n11,Farm,"A hen on a fence, soft light"\n'},
        "Code, Topic, Image Prompt",
    ),
    "joined tables": ({"a.csv": f"id,text\n1,{DOG}\ntext,id\n{CAT},2\n"}, "3: repeats the header"),
    "a stray line": ({"a.trees": f"{TREE}4x4\n{TREE}"}, "line 2: '4x4' may be an id"),
    "a stray line among ids": ({"a.trees": f"s1\n{TREE}4x4\ns2\n{TREE}"}, "line 4: 's2' may be"),
    "deep": ({"a.json": '[{"caption": ' + "[" * 600 + "]" * 600 + "}]"}, "nested too deeply"),
    "many empty arrays": ({"a.json": "[" + "[]," * 300_000 + "[]]"}, "more arrays and objects"),
    "much white space": ({"a.json.gz": gzip.compress(b"[" + b" " * (60 << 20), 9)}, "the limit"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_with_the_cause(tmp_path, case):
    files, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause) as error:
        read(saved(tmp_path, files))
    assert "\n" not in str(error.value)


def test_a_refusals_advice_works(tmp_path):
    path = saved(tmp_path / "a", REFUSED["a description"][0])
    assert read(path, caption_column="alt")[0] == NAMED
    path = saved(tmp_path / "c", REFUSED["a caption like a header"][0])
    assert [text for _, text in read(path, caption_column="1")[0]] == path.read_text().splitlines()
    path = saved(tmp_path / "b", REFUSED["a stray photo"][0])
    assert read(path, format="parquet")[0] == NUMBERED[:1]
    assert read(path, format="beside")[0] == [("x.jpg", CAT)]


def test_the_limit_on_nesting(tmp_path):
    def nested(depth):
        return save(tmp_path / "a.json", f'{{"text": {"[" * (depth - 1)}"a"{"]" * (depth - 1)}}}')

    assert read(nested(limits.MAX_JSON_DEPTH))[0] == [(1, "a")]
    with pytest.raises(InputError, match="nested too deeply"):
        read(nested(limits.MAX_JSON_DEPTH + 1))


def test_a_late_list_gets_its_items(tmp_path, monkeypatch, capsys):
    text = jsonl(*[{"caption": "A dog"}] * 3000, {"caption": ["A cat", "A cow"]})
    options = ["--model", "left", "--output", str(output := tmp_path / "out.jsonl")]
    assert main(["phrases", str(save(tmp_path / "a.jsonl", text)), *options]) == 0
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    assert [(row["id"], row["item"]) for row in rows[-3:]] == [(3000, 0), (3001, 0), (3001, 1)]
    assert "captions 3,002" in capsys.readouterr().err
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert main(["phrases", "-", *options]) == 1
    assert "line 3001: holds several captions" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--tokenized"]])
def test_parse_undoes_escapes_and_keeps_offsets(tmp_path, capsys, options):
    line = "a man &apos;s salt &amp; pepper"
    path = save(tmp_path / "a.txt", f"no escape\n{line}\n")
    assert main(["parse", str(path), "--model", "left", "--format", "jsonl", *options]) == 0
    record = json.loads(capsys.readouterr().out.splitlines()[1])
    assert record["tokens"] == ["a", "man", "'s", "salt", "&", "pepper"]
    assert [line[start:end] for start, end in record["offsets"]] == line.split()
