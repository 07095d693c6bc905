"""A caption file with the user's options. It is read once, however many formats look at it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from vgnsl_plugin.files import InputError, read_text
from vgnsl_plugin.files.text_files import split_lines

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*["{\[\]])')
_NOT_SPACE = re.compile(r"\S")


@dataclass
class Source:
    path: Path
    format: str | None = None
    caption_column: str | None = None
    image_column: str | None = None
    language: str = "en"
    tokenized: bool | None = None
    encoding: str | None = None

    def has_suffix(self, *suffixes: str) -> bool:
        return any(suffix.lower() in suffixes for suffix in self.path.suffixes)

    @property
    def has_columns(self) -> bool:
        """Whether the options say that the file has columns."""
        return bool(self.format == "table" or self.caption_column or self.image_column)

    @cached_property
    def text(self) -> str:
        return self._unfenced(read_text(self.path, self.encoding))

    def set_head(self, lines: list[str]) -> None:
        """Let these first lines stand for a file that is streamed."""
        self.lines = [line.rstrip("\r") for line in lines]
        self.text = self._unfenced("\n".join(self.lines))

    def _unfenced(self, text: str) -> str:
        if text.startswith("```"):
            raise InputError(self.path, "starts with a Markdown code fence; remove those lines", 1)
        return text

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text, self.path)

    @cached_property
    def values(self) -> list[tuple[int | None, Any]]:
        """The lines and values of JSON Lines, or the items of one JSON array."""
        decoder, text = json.JSONDecoder(strict=False), self.text
        values: list[tuple[int | None, Any]] = []
        start, end, line = 0, 0, 1
        while found := _NOT_SPACE.search(text, end):
            line += text.count("\n", start, found.start())
            start = found.start()
            try:
                value, end = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                cause = f"is not valid JSON at column {error.colno}: {error.msg}"
                raise InputError(self.path, cause, error.lineno) from None
            except (RecursionError, ValueError):
                cause = "has JSON nested too deeply, or a huge number"
                raise InputError(self.path, cause, line) from None
            values.append((line, value))
        match values:
            case [(_, [dict() | list(), *_] as items)]:
                return [(None, item) for item in items]
        return values

    @property
    def is_json(self) -> bool:
        return self.has_suffix(".json", ".jsonl", ".ndjson") or bool(_JSON_START.match(self.text))

    @property
    def first_value(self) -> Any:
        """None unless the file is JSON."""
        return self.values[0][1] if self.is_json and self.values else None
