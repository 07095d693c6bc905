"""One small corpus, and a writer for each caption format."""

import csv
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

SCENES = {
    "101.jpg": ["A dog runs , and barks .", "The café 's dog is out ."],
    "102.jpg": ['Two cats under a " closed " sign .', "Cats"],
    "103.jpg": ["A boy ( aged six ) jumps ; his hat falls .", "Zoë | her brother ."],
}


def flat(scenes):
    return [(name, text) for name, texts in scenes.items() for text in texts]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def lines(items):
    return "".join(f"{item}\n" for item in items)


def write_features(folder, names, prefix="all_", ids=True):
    """Each row holds its photo's number, so that a wrong pair shows."""
    rows = np.array([[int(name.partition(".")[0]), 1] for name in names], np.float32)
    np.save(folder / f"{prefix}ims.npy", rows)
    if ids:
        save(folder / f"{prefix}ids.txt", lines(names))
    return folder / f"{prefix}ims.npy"


def pairs(corpus):
    numbers = corpus.features.take(corpus.image_rows)[:, 0]
    return [(f"{n:.0f}.jpg", " ".join(tokens)) for n, tokens in zip(numbers, corpus.captions)]


def write_photos(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        random = np.random.default_rng(int(name.partition(".")[0]))
        blocks = Image.fromarray(random.integers(0, 256, (3, 4, 3), np.uint8))
        blocks.resize((48, 36), Image.Resampling.NEAREST).save(folder / name)
    return folder


def _authors(folder, scenes):
    save(folder / "x_ids.txt", lines(scenes))
    return save(folder / "x_caps.txt", lines(text for _, text in flat(scenes)))


def _vcpcfg(folder, scenes):
    save(folder / "val_ids.txt", lines(scenes))
    records = (json.dumps([text, []], ensure_ascii=False) for _, text in flat(scenes))
    return save(folder / "val_caps.json", lines(records))


def _multi30k(folder, scenes):
    save(folder / "image_splits/val_images.txt", lines(f"{name}#7" for name in scenes))
    for number, texts in enumerate(zip(*scenes.values()), 1):
        escaped = lines(texts).replace("'", "&apos;").replace('"', "&quot;")
        path = save(folder / f"tok/val.lc.norm.tok.{number}.en.gz", gzip.compress(escaped.encode()))
    return path


def _karpathy(folder, scenes):
    images = [
        {
            "filename": name,
            "split": "train",
            "sentences": [{"raw": text, "tokens": ["lost"]} for text in texts],
        }
        for name, texts in scenes.items()
    ]
    return save(folder / "dataset.json", json.dumps({"images": images}))


def _coco(folder, scenes):
    images = [{"id": 50 - index, "file_name": name} for index, name in enumerate(scenes)]
    annotations = [
        {"image_id": 50 - index, "caption": text.replace(" ", "\n", 1)}
        for texts in zip(*scenes.values())
        for index, text in enumerate(texts)
    ]
    document = {"annotations": annotations, "images": images}
    return save(folder / "captions.json", json.dumps(document, indent=1, ensure_ascii=False))


def _flickr(folder, scenes):
    entries = (f"{name}#{n}\t{text}" for name in scenes for n, text in enumerate(scenes[name]))
    return save(folder / "photos.token.txt", lines(entries))


def _table(separator, header):
    def write(folder, scenes):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator="\n")
        writer.writerows(header + flat(scenes))
        return save(folder / "captions.txt", text.getvalue())

    return write


def _pipes(folder, scenes):
    rows = (f"{name}| {n}| {text}" for name in scenes for n, text in enumerate(scenes[name]))
    return save(folder / "results.csv", lines(["image_name| comment_number| comment", *rows]))


def _imagefolder(folder, scenes):
    records = (json.dumps({"file_name": name, "text": texts}) for name, texts in scenes.items())
    return save(folder / "metadata.jsonl", lines(records))


WRITERS = {
    "authors": _authors,
    "vcpcfg": _vcpcfg,
    "multi30k": _multi30k,
    "karpathy": _karpathy,
    "coco": _coco,
    "flickr": _flickr,
    "csv": _table(",", [("image", "caption")]),
    "tsv": _table("\t", [("File Name", "Text")]),
    "semicolons": _table(";", [("Our photos", ""), (), ("Image", "Caption")]),
    "pipes": _pipes,
    "imagefolder": _imagefolder,
}


def write_table(path, rows, names=("id", "caption")):
    """Rows as the kind of table that the path's extension names."""
    records = [dict(zip(names, row)) for row in rows]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(
                [names, *rows]
            )
    return path
