"""The binary formats of large data sets: Parquet tables, and WebDataset's tar files."""

import io
import json
import shutil
import tarfile
from collections.abc import Iterator
from itertools import chain, groupby, islice
from tempfile import TemporaryFile
from typing import Any

from vgnsl_plugin.corpora.captions import Caption
from vgnsl_plugin.corpora.formats.columns import Record, captions_of, choose_columns, matching
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError, limits
from vgnsl_plugin.files.opening import opened
from vgnsl_plugin.files.text_files import decoded


def read_parquet(source: Source) -> Iterator[Caption]:
    """The captions of a Parquet table. Of an embedded photo only the path is read."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with opened(source.path) as stream, TemporaryFile() as unpacked:
            if source.is_pipe or not isinstance(stream, io.BufferedReader):
                shutil.copyfileobj(stream, unpacked)  # Parquet is read from its end
            place = unpacked if unpacked.tell() else source.path
            file = pq.ParquetFile(place, buffer_size=1 << 20, pre_buffer=False)
            leaves = {column.path for column in file.schema}
            types = {field.name: field.type for field in file.schema_arrow}

            def records(names: list[str], size: int) -> Iterator[tuple[None, Record]]:
                paths = [f"{n}.path" if {f"{n}.bytes", f"{n}.path"} <= leaves else n for n in names]
                for batch in file.iter_batches(size, columns=paths, use_threads=False):
                    rows = zip(*(batch.column(name).to_pylist() for name in names))
                    yield from ((None, dict(zip(names, row))) for row in rows)

            ids = matching("id|.*_id", types) + source.named_columns
            photos = [n for n in types if "binary" in str(types[n]) and f"{n}.path" not in leaves]
            light = [name for name in types if name in ids or name not in photos]
            if not (head := [record for _, record in islice(records(light, HEAD), HEAD)]):
                return
            chosen = choose_columns(head, source)
            if (kind := types.get(chosen.id)) and not pa.types.is_struct(kind):
                source.file.id_type = kind.value_type if pa.types.is_dictionary(kind) else kind
            wanted = [name for name in [*chosen.captions, *chosen[1:]] if name]
            outer = [name.partition(".")[0].lower() for name in wanted]
            names = [name for name in types if name in wanted or name.lower() in outer]
            yield from captions_of(records(names, 2048), chosen, source)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(source.path, f"can't be read as Parquet: {error}") from None


def read_tar(source: Source) -> Iterator[Caption]:
    """Members named `KEY.*` are one record: `KEY.txt` is its caption, `KEY.json` more fields."""
    groups = groupby(_members(source), key=lambda member: member[0])
    records = (
        (None, {name: value for _, fields in group for name, value in fields.items()} | {"id": key})
        for key, group in groups
    )
    if head := list(islice(records, HEAD)):
        if not source.caption_column and any("txt" in record for _, record in head):
            source.caption_column = "txt"
        chosen = choose_columns([record for _, record in head], source)
        yield from captions_of(chain(head, records), chosen, source)


def _members(source: Source) -> Iterator[tuple[str, Record]]:
    """The key of each photo, text or JSON file in a tar file, and the fields that it gives."""
    archive: Any
    try:
        with opened(source.path) as file, tarfile.open(fileobj=file, mode="r|") as archive:
            while member := archive.next():
                archive.members.clear()  # else it remembers every member
                stem, _, extension = member.name.rpartition("/")[2].partition(".")
                key, place = member.name.removesuffix(f".{extension}"), source.path / member.name
                if stem and is_photo_name(member.name):
                    yield key, {"file_name": member.name}
                elif stem and member.isfile() and extension in ("txt", "caption", "json"):
                    if member.size > limits.MAX_MEMBER_SIZE:
                        raise InputError(place, f"has more than {limits.MAX_MEMBER_SIZE:,} bytes")
                    content = archive.extractfile(member).read()
                    text = "".join(decoded(iter([content]), place, source.encoding)).rstrip("\r\n")
                    yield key, dict(json.loads(text)) if extension == "json" else {"txt": text}
            if archive.fileobj.read(512) != bytes(512):  # tarfile takes a bad header for the end
                raise tarfile.ReadError("its end marker is missing")
    except InputError:
        raise
    except tarfile.TarError as error:
        raise InputError(source.path, f"is damaged, cut short or not a tar file: {error}") from None
    except (ValueError, TypeError, RecursionError):
        raise InputError(place, "is not a JSON object") from None
