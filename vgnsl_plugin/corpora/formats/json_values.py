"""The values in JSON text, within the limits on nesting and size."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.files import InputError, limits

Values = Iterator[tuple[int | None, Any]]

_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def read_values(source: Source) -> Values:
    """The top-level values with their lines: one a line, or spread over lines from the first on."""
    is_first = True
    for line, text in enumerate(source.lines(), 1):
        yield from values_in(text, source, line, may_go_on=is_first)
        is_first = is_first and text.isspace()


def values_in(text: str, source: Source, line: int = 1, may_go_on: bool = False) -> Values:
    """The values in a text that starts on `line`, and `may_go_on` in the rest of the source."""
    opened = text.count("[") + text.count("{") if len(text) > 2 * limits.MAX_JSON_DEPTH else 0
    if opened:  # the first records are all held at once, so they share the limit
        held = 0 if source.file.columns else source.file.json_values
        source.file.json_values = held + opened + text.count(",") - len(text) // 8
        if source.file.json_values > limits.MAX_JSON_VALUES:
            cause = f"more JSON values than the limit of {limits.MAX_JSON_VALUES:,}"
            raise InputError(source.path, f"has {cause} and one for every 8 characters", line)
    start = end = 0
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
            if opened > limits.MAX_JSON_DEPTH:
                _check_depth(value)
        except json.JSONDecodeError as error:
            if may_go_on and (rest := source.rest(text[start:])) != text[start:]:
                yield from values_in(rest, source, line)
                return
            cause = f"is not valid JSON at column {error.colno}: {error.msg}"
            line += text.count("\n", start, min(error.pos, len(text.rstrip())))
            raise InputError(source.path, cause, line) from None
        except RecursionError:
            cause = f"has JSON nested too deeply; the limit is {limits.MAX_JSON_DEPTH} levels"
            raise InputError(source.path, cause, line) from None
        except ValueError as error:
            raise InputError(source.path, str(error), line) from None
        yield line, value


def _check_depth(value: Any) -> None:
    level = [[value]]
    for _ in range(limits.MAX_JSON_DEPTH + 1):
        inside = (part.values() if type(part) is dict else part for part in level)
        if not (level := [item for part in inside for item in part if type(item) in (dict, list)]):
            return
    raise RecursionError


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"has the key {key[:80]!r} twice in one object; join its values in a list")
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)
