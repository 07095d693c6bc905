"""The stored form of a parser: a versioned JSON file and a safetensors file.

Neither holds code, and archives are read by member name, so loading runs and extracts nothing.
"""

import io
import json
import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
import safetensors
import safetensors.numpy

from vgnsl_plugin.files import InputError, PathLike, replacing
from vgnsl_plugin.parsers.archives import read_members
from vgnsl_plugin.parsers.base import Arrays, Parser, Settings
from vgnsl_plugin.parsers.forking import avoid_torch_hang
from vgnsl_plugin.parsers.registry import UnavailableKind, parser_class
from vgnsl_plugin.text.words import NORMALISATION

FORMAT = "vgnsl_plugin.parser"
VERSION = 1
DESCRIPTION_FILE = "parser.json"
ARCHIVE_FILE = "model.tar.gz"
ARRAYS_FILE = "parser.safetensors"


def describe(parser: Parser) -> tuple[Settings, Arrays]:
    """The parser's kind, language and settings as JSON values, and its arrays by name."""
    settings, arrays = parser.to_state()
    return {"kind": parser.kind, "language": parser.language, "settings": settings}, arrays


def rebuild(description: Settings, arrays: Arrays) -> Parser:
    """The inverse of `describe`."""
    avoid_torch_hang()
    parser = parser_class(description["kind"]).from_state(description["settings"], arrays)
    parser.language = description["language"]
    return parser


def to_files(parser: Parser, half: bool = False) -> dict[str, bytes]:
    """The contents of the two files, by name. `half` stores float32 arrays as float16."""
    description, arrays = describe(parser)
    kinds = {np.dtype(np.float32): np.float16} if half else {}
    stored = {name: np.ascontiguousarray(a, kinds.get(a.dtype)) for name, a in arrays.items()}
    blob = safetensors.numpy.save(stored)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "normalisation": NORMALISATION,
        "arrays_crc32": zlib.crc32(blob),
    }
    return {DESCRIPTION_FILE: json.dumps(header | description).encode(), ARRAYS_FILE: blob}


def from_files(files: dict[str, bytes], source: PathLike) -> Parser:
    """The inverse of `to_files`; `source` names the model in errors."""
    try:
        description = json.loads(files[DESCRIPTION_FILE])
        if not isinstance(description, dict) or description.get("format") != FORMAT:
            raise InputError(source, f"its {DESCRIPTION_FILE} was not written by vgnsl_plugin")
        if description["version"] > VERSION or description["normalisation"] != NORMALISATION:
            raise InputError(
                source,
                f"is of a newer format (version {description['version']}; this release reads up "
                f"to {VERSION}). Upgrade vgnsl_plugin",
            )
        if zlib.crc32(files[ARRAYS_FILE]) != description["arrays_crc32"]:
            raise ValueError(f"{ARRAYS_FILE} is truncated, altered or from another model")
        arrays = {
            name: array.astype(np.float32) if array.dtype == np.float16 else array
            for name, array in safetensors.numpy.load(files[ARRAYS_FILE]).items()
        }
        return rebuild(description, arrays)
    except InputError:
        raise
    except UnavailableKind as error:
        raise InputError(source, str(error)) from None
    except KeyError as error:
        raise InputError(source, f"is damaged: {error} is missing") from None
    except (
        ValueError,
        TypeError,
        IndexError,
        RecursionError,
        safetensors.SafetensorError,
    ) as error:
        raise InputError(source, f"is damaged: {error}") from None


def save_parser(parser: Parser, path: PathLike, half: bool = False) -> None:
    """Write a folder, or an archive if `path` ends in `.tar.gz`. It returns nothing.

    Args:
        parser: any parser with a registered kind.
        path: the folder or archive to write, which `load_parser` then opens.
        half: store the weights as float16, in half the space.

    >>> from vgnsl_plugin import load_parser
    >>> save_parser(load_parser("grammar_coco"), "copy", half=True)
    >>> load_parser("copy").kind
    'grammar'
    """
    target = Path(path)
    files = to_files(parser, half)
    if not target.name.endswith(".tar.gz"):
        target.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            with replacing(target / name) as partial:
                partial.write_bytes(data)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as partial, tarfile.open(partial, "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def read_files(path: PathLike) -> dict[str, bytes]:
    """The contents of the two files. `path` is an archive, a folder, or one of the two files."""
    source = Path(path)
    if (source / ARCHIVE_FILE).is_file() and not (source / DESCRIPTION_FILE).exists():
        source /= ARCHIVE_FILE
    wanted = (DESCRIPTION_FILE, ARRAYS_FILE)
    files = read_members(source.parent if source.name in wanted else source, wanted)
    folders = sorted(name.parent for name in files if name.name == DESCRIPTION_FILE)
    if len(folders) > 1 and PurePosixPath() not in folders:
        some = ", ".join(map(str, folders[:3]))
        raise InputError(source, f"holds several models ({some}); unpack it and name one")
    folder = folders[0] if folders else PurePosixPath()
    if missing := [name for name in wanted if folder / name not in files]:
        raise InputError(
            source,
            f"is not a vgnsl_plugin model: it has no {' or '.join(missing)}. If its training was "
            "interrupted, finish it by repeating the `allennlp train` command with --recover",
        )
    return {name: files[folder / name] for name in wanted}
