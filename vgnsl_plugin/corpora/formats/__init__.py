"""The one reader of captions, which every command uses.

Each format is a function from a `Source` to a stream of captions, with their text as written.
"""

from collections.abc import Callable, Iterator

from vgnsl_plugin.corpora.captions import Caption, CaptionFile
from vgnsl_plugin.corpora.formats import documents, folders, lines, multi30k, shards, tables
from vgnsl_plugin.corpora.formats.columns import captions_of
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import beside, clean_name, read_names
from vgnsl_plugin.files import InputError

READERS: dict[str, Callable[[Source], Iterator[Caption]]] = {
    "lines": lines.read_plain,
    "flickr": lines.read_named,
    "trees": lines.read_trees,
    "multi30k": multi30k.read,
    "parquet": shards.read_parquet,
    "tar": lambda source: captions_of(shards.tar_records(source), source),
    **dict.fromkeys(["table", "csv", "tsv"], tables.read),
    **dict.fromkeys(["jsonl", "json", "coco", "karpathy", "vcpcfg"], documents.read),
}
_CHARACTERS_A_BATCH = 1 << 19


def stream_captions(source: Source) -> Iterator[Caption]:
    """The captions of a file, a folder or standard input ("-"), one at a time."""
    if source.format not in (None, *READERS, *folders.KINDS * source.path.is_dir()):
        cause = f"there is no format {source.format!r}; choose from {', '.join(READERS)}"
        raise InputError(source.path, cause)
    if source.path.is_dir() and source.format != "multi30k" and not multi30k.holds(source):
        return folders.read(source, stream_captions)
    by_name = "multi30k" if multi30k.holds(source) else folders.format_by_name(source.path.name)
    source.file.format = source.format or by_name or _format_by_content(source)
    return READERS[source.file.format](source)


def stream_batches(source: Source, size: int = 2048) -> Iterator[list[Caption]]:
    """The captions in lists of up to `size`. A pipe's are passed on as soon as they arrive."""
    batch, characters = [], 0
    for caption in stream_captions(source):
        batch.append(caption)
        characters += len(caption.text)
        caught_up = source.is_pipe and caption.line == source.lines_arrived
        if len(batch) == size or characters > _CHARACTERS_A_BATCH or caught_up:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def read_captions(source: Source) -> CaptionFile:
    """All the captions, with their images' names cleaned, or taken from `X_ids.txt`."""
    file = source.file
    captions = file.captions = list(stream_captions(source))
    for caption in captions:
        caption.text = caption.text.strip()
        caption.image = clean_name(caption.image or "", file.path, caption.line) or None
    if not any(caption.text for caption in captions):
        raise InputError(source.path, "holds no captions")
    if file.has_names:
        nameless = [f"line {c.line}" if c.line else f"row {c.id}" for c in captions if not c.image]
        file.skip("rows that name no image", nameless)
        file.captions = [caption for caption in captions if caption.image]
    elif file.format in ("lines", "table"):
        while not captions[-1].text:
            captions.pop()
            file.blank_tail += 1
    if file.format in ("lines", "vcpcfg") and (ids := beside(file.path, "ids.txt")):
        names = read_names(ids, file.encoding)  # one for each image, or for each caption
        if not (each := file.divide_among(len(names))):
            cause = f"its {len(captions)} captions don't divide among the {len(names)} ids"
            raise InputError(file.path, f"{cause} in {ids}")
        for index, caption in enumerate(captions):
            caption.image = names[index // each]
    if not file.splits and (file.path.is_dir() or file.path.name in folders.METADATA):
        splits = folders.splits_of([caption.image or "" for caption in file.captions])
        for caption, split in zip(file.captions, splits):
            caption.split = split
    return file


def _format_by_content(source: Source, least: int = HEAD) -> str:
    """`lines`, unless the first lines agree on something else or an option names a column."""
    if source.is_pipe and least > 1 and _format_by_content(source, 1) == "lines":
        return "lines"  # someone may be typing, and waiting for the answer to one line
    if documents.are_json(head := source.head(least)):
        return "jsonl"
    if lines.are_named(head):
        return "flickr"
    if lines.are_trees(head) and not source.named_columns:
        return "trees"
    return "table" if source.named_columns or tables.are_rows(head) else "lines"
