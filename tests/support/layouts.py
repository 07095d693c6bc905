"""Caption files in several layouts, made in memory, and what the reader gives for them."""

import io
import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.scenes import lines, save
from vgnsl_plugin.corpora.formats import stream_captions
from vgnsl_plugin.corpora.formats.source import Source


def parquet(**columns):
    pq.write_table(pa.table(columns), data := io.BytesIO())
    return data.getvalue()


def tar(*members):
    """Each member is a name and its text, or an object for its JSON."""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in members:
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def jsonl(*records):
    return lines(map(json.dumps, records))


def saved(folder, files):
    """The path to read: the only file, or the folder of several. Objects are saved as JSON."""
    for name, content in files.items():
        save(folder / name, content if isinstance(content, str | bytes) else json.dumps(content))
    return folder / name if len(files) == 1 else folder


def read(path, **options):
    source = Source(path, needs_images=False, **options)
    return [(c.id, c.text) for c in stream_captions(source)], source.file.skipped
