"""The same captions and ids, in random layouts of every format, are read whole or refused."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
from collections import Counter

import pyarrow as pa
import pytest

from tests.support.layouts import jsonl, parquet, read, saved, tar
from tests.support.scenes import lines
from vgnsl_plugin.files import InputError

TEXTS = ["A dog runs.", "10000 birds over a lake", '"Hello dog', 'A pizza of 12"', "Text", "id"]
TEXTS += ["a hen, a fox; soft light", "Zoë's café | 犬", "(A cow)", "[a cat|a dog] on a rug"]
PACKINGS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def records(rng, rows, may_change=True):
    """Records with random names and order of fields. Sometimes the later ones have other names."""
    result, change = [], rng.randrange(len(rows)) if may_change and rng.random() < 0.25 else 0
    for index, (key, text) in enumerate(rows):
        if index in (0, change):
            name = rng.choice(["caption", "Caption", "TEXT", "prompt", "caption_1", "alt text"])
            fields = [name, rng.choice(["id", "image", "file_name"]), "width"][: rng.randint(2, 3)]
            order = rng.sample(fields, len(fields))
        values = dict(zip(fields, [text, key, 640]))
        result.append({field: values[field] for field in order})
    return result


def by_column(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def parts(rng, items):
    cuts = sorted({0, len(items), *rng.choices(range(len(items)), k=rng.randint(0, 2))})
    return [items[start:end] for start, end in zip(cuts, cuts[1:])]


def a_table(rng, rows):
    separator, text = rng.choice(",;\t|"), io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, None])
    above = rng.choice([[], [["Our export"], []]])
    first = records(rng, rows)[0]
    cells = [
        [key if v == rows[0][0] else t if v == rows[0][1] else "640" for v in first.values()]
        for key, t in rows
    ]
    if quoting is None and separator == "\t":
        text.write(lines(map("\t".join, [*above, first, *cells])))
    else:
        writer = csv.writer(text, delimiter=separator, quoting=quoting or csv.QUOTE_MINIMAL)
        writer.writerows([*above, first, *cells])
    return {"a.tsv" if separator == "\t" else "a.csv": text.getvalue()}


def json_lines(rng, rows):
    return {rng.choice(["a.jsonl", "a.ndjson", "a.txt"]): jsonl(*records(rng, rows))}


def a_document(rng, rows):
    items, notes = records(rng, rows), rng.choice([{}, {"version": 1}, {"description": "My pets"}])
    columns = by_column(records(rng, rows, False))
    sentences = [{"filename": key, "sentences": [{"raw": text}]} for key, text in rows]
    annotations = [{"image_id": n, "caption": text} for n, (_, text) in enumerate(rows)]
    images = [{"id": n, "file_name": key} for n, (key, _) in enumerate(rows)]
    layouts = [
        items,
        notes | {"data": items},
        notes | dict(zip(["train", "val", "test"], parts(rng, items))),
        notes | {"images": sentences},
        notes | {"images": rng.sample(images, len(images)), "annotations": annotations},
        {key: rng.choice([text, [text], {"caption": text}]) for key, text in rows},
        columns,
        {name: dict(enumerate(cells)) for name, cells in columns.items()},
        {"columns": list(columns), "data": list(zip(*columns.values()))},
    ]
    return {"a.json": json.dumps(rng.choice(layouts), indent=rng.choice([None, 1]))}


def parquet_files(rng, rows):
    if len(rows) < 9 and rng.random() < 0.3:
        return {f"id={key}/0.parquet": parquet(caption=[text]) for key, text in rows} | {"_S": ""}
    endings = ["parquet", "PARQUET", "snappy.parquet", "parquet.gzip"]
    shards = parts(rng, records(rng, rows, False))
    if rng.random() < 0.25:
        shards = [records(rng, part, False) for part in parts(rng, rows)]
    return {f"{n}.{rng.choice(endings)}": parquet(**by_column(s)) for n, s in enumerate(shards)}


def tar_files(rng, rows):
    shards, in_json = [], rng.random() < 0.5
    for part in parts(rng, rows):
        members = []
        for key, text in part:
            suffix = rng.choice(["json", "JSON"] if in_json else ["txt", "TXT"])
            own = [(f"{key[:-4]}.{suffix}", {"caption": text} if in_json else text), (key, "")]
            members += rng.sample(own, 2)
        shards.append(tar(*(rng.sample(members, len(members)) if rng.random() < 0.1 else members)))
    if rng.random() < 0.1:
        return {"a.tar": b"".join(shards)}
    return {f"{n}.{rng.choice(['tar', 'TAR'])}": shard for n, shard in enumerate(shards)}


def named_lines(rng, rows):
    gap = rng.choice(["\t", " ", ": "])
    return {"a.txt": lines(f"{key}{'#0' * (gap == chr(9))}{gap}{text}" for key, text in rows)}


def a_folder(rng, rows):
    files = {key: "" for key, _ in rows}
    if rng.random() < 0.5:
        return files | {"metadata.jsonl": jsonl(*records(rng, rows))}
    return files | {rng.choice([k, k[:-4]]) + rng.choice([".txt", ".TXT"]): t for k, t in rows}


def plain_lines(rng, rows):
    return {"a.txt": lines(text for _, text in rows)}


def trees(rng, rows):
    words = [text.replace("(", "-LRB-").replace(")", "-RRB-").split() for _, text in rows]
    leaves = (rng.choice([" ", "\n  "]).join(f"(NN {word})" for word in own) for own in words)
    has_ids = rng.random() < 0.5
    return {"a.trees": lines(f"s{n}\n" * has_ids + f"(S {own})" for n, own in enumerate(leaves))}


WRITERS = [a_table, json_lines, a_document, parquet_files, tar_files, named_lines, a_folder]
WRITERS += [plain_lines, trees]


@pytest.mark.parametrize("write", WRITERS)
def test_every_caption_and_id_is_read_or_the_input_is_refused(tmp_path, write):
    outcomes = Counter()
    for seed in range(80):
        rng = random.Random(seed)
        count = rng.choice([2, 3, 8, 8, 8 if write is a_folder else 230])
        rows = [(f"p{n}.jpg", rng.choice(TEXTS if n else TEXTS[:2])) for n in range(count)]
        if len(files := write(rng, rows)) == 1:
            ((name, data),), suffix = files.items(), rng.choice(list(PACKINGS))
            files = {
                name + suffix: PACKINGS[suffix](data if type(data) is bytes else data.encode())
            }
        try:
            captions, _ = read(saved(tmp_path / str(seed), files))
        except InputError:
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        if write in (plain_lines, trees):  # their ids are their numbers
            assert captions == [(n, text) for n, (_, text) in enumerate(rows, 1)], seed
        else:
            found = [(f"{str(key).partition('.')[0]}.jpg", text) for key, text in captions]
            assert sorted(found) == sorted(rows), seed
    assert outcomes["read"] > 2 * outcomes["refused"]
