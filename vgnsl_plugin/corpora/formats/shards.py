"""The binary formats of large data sets: Parquet tables, and WebDataset's tar files."""

import io
import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Any

from vgnsl_plugin.corpora.captions import Caption
from vgnsl_plugin.corpora.formats import columns
from vgnsl_plugin.corpora.formats.columns import Record, Records, matching
from vgnsl_plugin.corpora.formats.json_values import values_in
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError, limits
from vgnsl_plugin.files.opening import opened
from vgnsl_plugin.files.text_files import decoded

_TEXTS = ("txt", "text", "caption", "json")


def partitions_of(source: Source, names: list[str]) -> list[Record]:
    """The columns that Hive's folders give each file, as {"id": 7} for `id=7/a.parquet`."""
    if source.format != "parquet" or "=" not in "".join(map(os.path.dirname, names)):
        return [{} for _ in names]
    from pyarrow import ArrowException, dataset, fs

    options = dataset.FileSystemFactoryOptions(partitioning=dataset.partitioning(flavor="hive"))
    top = fs.SubTreeFileSystem(str(source.path.resolve()), fs.LocalFileSystem())
    try:  # `dataset.dataset` refuses files that repeat such a column with a wider type
        factory = dataset.FileSystemDatasetFactory(top, names, dataset.ParquetFileFormat(), options)
        hive = dataset.HivePartitioning(factory.inspect_schemas()[-1])
    except (OSError, ArrowException) as error:
        raise InputError(source.path, f"can't be read as Parquet: {error}") from None
    return [dataset.get_partition_keys(hive.parse(name)) for name in names]


def read_parquet(source: Source) -> Iterator[Caption]:
    """The captions of a Parquet table. Of an embedded photo only the path is read."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with opened(source.path) as stream, TemporaryFile() as unpacked:
            if source.is_pipe or not isinstance(getattr(stream, "raw", None), io.FileIO):
                shutil.copyfileobj(stream, unpacked)  # Parquet is read from its end
            place = unpacked if unpacked.tell() else source.path
            file = pq.ParquetFile(place, buffer_size=1 << 20, pre_buffer=False)
            leaves = {column.path for column in file.schema}
            types = {field.name: field.type for field in file.schema_arrow}

            def records(names: list[str], size: int) -> Records:
                paths = [f"{n}.path" if {f"{n}.bytes", f"{n}.path"} <= leaves else n for n in names]
                for batch in file.iter_batches(size, columns=paths, use_threads=False):
                    yield from ((None, source.partition | row) for row in batch.to_pylist())

            if len(types) < len(file.schema_arrow):
                raise InputError(source.path, "has two columns with the same name")
            # Bytes are mostly photos, which are slow to read, but some writers store text so.
            maybe = matching(columns.CAPTION_KEY, types) or matching(
                f"(?!{columns.IMAGE_KEY}).*", types
            )
            asked = maybe + matching("id|.*_id", types) + source.named_columns
            photos = [n for n in types if "binary" in str(types[n]) and f"{n}.path" not in leaves]
            light = [name for name in types if name not in photos or name in asked]
            if not (head := [record for _, record in islice(records(light, HEAD), HEAD)]):
                return
            chosen = columns.choose_columns(head, source)
            if (kind := types.get(chosen.id)) and not pa.types.is_struct(kind):
                kind = kind.value_type if pa.types.is_dictionary(kind) else kind
                source.file.id_type = source.file.id_type or kind
            wanted = [name for name in [*chosen.captions, *chosen[1:]] if name]
            outer = [name.partition(".")[0].lower() for name in wanted]
            names = [name for name in types if name in wanted or name.lower() in outer]
            yield from columns.captions_of(records(names, 2048), head, source)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(source.path, f"can't be read as Parquet: {error}") from None


def read_tar(source: Source) -> Iterator[Caption]:
    """By WebDataset's rules, adjacent members `KEY.*` are a record, and each suffix is a field."""
    return columns.read_records(_samples(source), source)


def _samples(source: Source) -> Records:
    """The fields of a JSON member become the record's own, unless their names are taken."""
    seen = set()
    for key, members in groupby(_members(source), key=lambda member: member[0]):
        fields = [member[1:] for member in members]
        if key in seen or len(record := dict(fields)) < len(fields):
            cause = f"has the members of {key!r} twice or apart; pack it with tar --sort=name"
            raise InputError(source.path, cause)
        seen.add(key)
        for suffix, value in fields:
            if is_photo_name(f".{suffix}") and "file_name" not in source.named_columns:
                record["file_name"] = record.pop(suffix)
            elif type(value) is dict:
                if not any(name.startswith(f"{suffix}.") for name in source.named_columns):
                    del record[suffix]
                record |= {f"{suffix}.{n}" if n in record else n: v for n, v in value.items()}
        yield None, record | {"__key__" if source.id_column else "id": key}


def _members(source: Source) -> Iterator[tuple[str, str, Any]]:
    """The key and suffix of each photo, text or JSON file, with its name, text or value."""
    archive: Any
    unread = set()
    try:
        with opened(source.path) as file, tarfile.open(fileobj=file, mode="r|") as archive:
            while member := archive.next():
                archive.members.clear()  # else it remembers every member
                stem, _, suffix = member.name.rpartition("/")[2].partition(".")
                key, suffix = member.name.removesuffix(f".{suffix}"), suffix.lower()
                if not stem or member.isdir() or re.match("__[^/]*__(/|$)", member.name):
                    continue
                if is_photo_name(member.name):
                    yield key, suffix, member.name
                elif member.isfile() and (kind := suffix.rpartition(".")[2]) in _TEXTS:
                    place = source.path / member.name
                    if member.size > limits.MAX_MEMBER_SIZE:
                        raise InputError(place, f"has more than {limits.MAX_MEMBER_SIZE:,} bytes")
                    content = archive.extractfile(member).read()
                    text: Any = "".join(decoded(iter([content]), place, source.encoding))
                    if kind == "json":
                        values = [
                            value for _, value in values_in(text, replace(source, path=place))
                        ]
                    yield (
                        key,
                        suffix,
                        text.rstrip("\r\n")
                        if kind != "json"
                        else values[0]
                        if len(values) == 1
                        else values,
                    )
                else:
                    unread.add(f"*.{suffix}")
            if archive.fileobj.read(512) != bytes(512):  # tarfile takes a bad header for the end
                raise tarfile.ReadError("its end marker is missing")
            if any(map(any, iter(lambda: archive.fileobj.read(1 << 16), b""))):
                cause = "goes on after its end, as shards joined with `cat` do"
                raise InputError(source.path, f"{cause}; put them in a folder, and name that")
    except tarfile.TarError as error:
        raise InputError(source.path, f"is damaged, cut short or not a tar file: {error}") from None
    source.file.skip("links or unknown kinds of member", sorted(unread))
