"""Opening and decoding files, their limits, atomic writes, and the error for bad input."""

from vgnsl_plugin.files.atomic import replacing
from vgnsl_plugin.files.errors import InputError, PathLike
from vgnsl_plugin.files.text_files import read_lines, read_text, stream_lines

__all__ = ["InputError", "PathLike", "read_lines", "read_text", "replacing", "stream_lines"]
