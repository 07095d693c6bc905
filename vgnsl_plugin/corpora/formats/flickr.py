"""Flickr8k and Flickr30k token files: `name.jpg#0`, a tab and the caption."""

import re
from pathlib import Path

from vgnsl_plugin.corpora.captions import Caption, CaptionFile
from vgnsl_plugin.corpora.formats.lines import unquoted
from vgnsl_plugin.corpora.names import clean_name, read_names

# Editors turn tabs into spaces, and strip the tab before an empty caption.
_ENTRY = re.compile(r"\s*([^\t]+?(?=#\d+\t)|[^\s#]+\.\w+)#\d+(?:\s(.*))?")


def holds(lines: list[str]) -> bool:
    filled = [line[:1000] for line in lines[:200] if line.strip()]
    entries = [entry for entry in map(_ENTRY.fullmatch, filled) if entry]
    # Further tabs on every line make it a table with more columns.
    plain = any("\t" not in (entry[2] or "").strip() for entry in entries)
    return plain and 2 * len(entries) > len(filled)


def read(lines: list[str], path: Path) -> CaptionFile:
    splits = {
        name: split
        for split in ("train", "dev", "test")
        if (listing := path.with_name(f"Flickr_8k.{split}Images.txt")).exists()
        for name in read_names(listing)
    }
    file = CaptionFile(path, "flickr", [])
    unreadable = []
    for number, line in enumerate(lines, 1):
        if entry := _ENTRY.fullmatch(line):
            name = clean_name(entry[1], path, number)
            split = splits.get(name, "unlisted") if splits else None
            file.captions.append(Caption(entry[2] or "", number, name, split))
        elif line.strip():
            unreadable.append(f"line {number}")
    texts = unquoted([caption.text for caption in file.captions], path)
    for caption, text in zip(file.captions, texts):
        caption.text = text
    file.skip("lines that don't start with NAME#NUMBER", unreadable)
    return file
