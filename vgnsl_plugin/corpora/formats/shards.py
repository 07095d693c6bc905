"""The binary formats of large data sets: Parquet tables, and WebDataset's tar files."""

import io
import re
import shutil
import tarfile
from array import array
from collections.abc import Iterator
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.captions import Caption
from vgnsl_plugin.corpora.formats.columns import Record, Records, captions_of, choose_columns
from vgnsl_plugin.corpora.formats.documents import values_in
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError, limits
from vgnsl_plugin.files.opening import opened
from vgnsl_plugin.files.text_files import decoded

_PHOTOS = re.compile("(?i)(image|img|photo|jpe?g|png|webp|video)(_bytes|_data)?")  # slow to read


def partitions_of(source: Source, names: list[str]) -> list[Record]:
    """The columns that Hive's folders give each file, as {"id": 7} for `id=7/a.parquet`."""
    if source.format != "parquet" or not any(re.search("=.*/", name) for name in names):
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
    from pyarrow import ArrowException, DictionaryType, parquet

    try:
        with opened(source.path) as stream, TemporaryFile() as unpacked:
            if source.is_pipe or not isinstance(getattr(stream, "raw", None), io.FileIO):
                shutil.copyfileobj(stream, unpacked)  # Parquet is read from its end
            place = unpacked if unpacked.tell() else source.path
            file = parquet.ParquetFile(place, buffer_size=1 << 20, pre_buffer=False)
            leaves, told = {column.path for column in file.schema}, source.named_columns
            types = {field.name: field.type for field in file.schema_arrow}

            def records(names: list[str], size: int) -> Records:
                paths = [f"{n}.path" if {f"{n}.bytes", f"{n}.path"} <= leaves else n for n in names]
                for batch in file.iter_batches(size, columns=paths, use_threads=False):
                    yield from ((None, source.partition | row) for row in batch.to_pylist())

            if len(types) < len(file.schema_arrow):
                raise InputError(source.path, "has two columns with the same name")
            heavy = [n for n in types if _PHOTOS.fullmatch(n) and "binary" in str(types[n])]
            light = [n for n in types if n not in heavy or f"{n}.path" in leaves or n in told]
            if not (head := [record for _, record in islice(records(light, HEAD), HEAD)]):
                return
            chosen = choose_columns(head, source)
            if (kind := types.get(chosen.id)) and not (source.file.id_type or kind.num_fields):
                source.file.id_type = kind.value_type if isinstance(kind, DictionaryType) else kind
            wanted = [name.lower() + "." for name in [*chosen.captions, *chosen[1:]] if name]
            names = [n for n in types if any(name.startswith(n.lower() + ".") for name in wanted)]
            yield from captions_of(records(names, 2048), source, head)
    except (OSError, UnicodeError, ArrowException) as error:
        raise InputError(source.path, f"can't be read as Parquet: {error}") from None


def tar_records(source: Source) -> Records:
    """By WebDataset's rules, adjacent members `KEY.*` are a record, and each suffix is a field."""
    hashes = array("q")  # of the keys, which would take ten times the memory
    for key, members in groupby(_members(source), key=lambda member: member[0]):
        record: Record = {"__key__" if source.id_column else "id": key}
        fields = sorted(members, key=lambda member: member[1].endswith("json"))
        repeats = len(fields) - len({suffix for _, suffix, _ in fields})
        hashes.extend([hash(key)] * (1 + repeats))
        for _, suffix, value in fields:
            if suffix.endswith("json"):  # its fields join the record's, unless the name is taken
                place = source.path / f"{key}.{suffix}"
                if [*map(type, own := [part for _, part in values_in(value, place)])] != [dict]:
                    raise InputError(place, "is not a JSON object")
                record |= {f"{suffix}.{n}" if n in record else n: v for n, v in own[0].items()}
            elif not is_photo_name(f".{suffix}"):
                record[suffix] = value
            elif "file_name" not in source.named_columns:
                record["file_name"] = value
        yield None, record
    if len(np.unique(hashes)) < len(hashes):
        raise InputError(source.path, "has a key's members twice or apart; use tar --sort=name")


def _members(source: Source) -> Iterator[tuple[str, str, str]]:
    """The key and suffix of each photo, text or JSON file, with the photo's name or the text."""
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
                elif member.isfile() and re.fullmatch(r"(.*\.)?(te?xt|captions?|json)", suffix):
                    place, data = source.path / member.name, archive.extractfile(member)
                    if member.size > limits.MAX_MEMBER_SIZE:
                        raise InputError(place, f"has more than {limits.MAX_MEMBER_SIZE:,} bytes")
                    text = "".join(decoded(iter([data.read()]), place, source.encoding))
                    yield key, suffix, text.rstrip("\r\n")
                else:
                    unread.add(f"*.{suffix}")
            if archive.fileobj.read(512) != bytes(512):  # tarfile takes a bad header for the end
                raise tarfile.ReadError("its end marker is missing")
            if any(map(any, iter(lambda: archive.fileobj.read(1 << 16), b""))):
                raise InputError(source.path, "goes on after its end; don't join shards with `cat`")
    except tarfile.TarError as error:
        raise InputError(source.path, f"is damaged, cut short or not a tar file: {error}") from None
    source.file.skip("links or unknown kinds of member", sorted(unread))
