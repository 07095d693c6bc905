"""HTML's character references, such as `&amp;`, which web pages and Moses leave in captions."""

import html
import re
from html.entities import html5

import numpy as np

# Some tokenizers split a reference up, and some pages escape one twice.
_ESCAPE = re.compile(
    r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]\w{1,30});|& (amp|quot|apos) ;"
)

Origins = tuple[np.ndarray, np.ndarray]
"""For each character of a rewritten text, where it starts and ends in the text as written."""


def unescape(text: str) -> str:
    """The `text` with its character references undone. A reference needs its semicolon.

    >>> unescape("Ben &amp; Jerry &apos;s caf&#233;, R&D &copy")
    "Ben & Jerry 's café, R&D &copy"
    """
    return _ESCAPE.sub(_character, text) if "&" in text else text


def unescape_with_origins(text: str) -> tuple[str, Origins]:
    """The result of `unescape(text)`, and the `Origins` of its characters.

    >>> unescape_with_origins("B&amp;B")
    ('B&B', (array([0, 1, 6]), array([1, 6, 7])))
    """
    starts: list[int] = []
    ends: list[int] = []
    done = 0
    for match in _ESCAPE.finditer(text):
        if (characters := _character(match)) != match[0]:
            starts += [*range(done, match.start()), *[match.start()] * len(characters)]
            ends += [*range(done + 1, match.start() + 1), *[match.end()] * len(characters)]
            done = match.end()
    starts += range(done, len(text))
    ends += range(done + 1, len(text) + 1)
    return unescape(text), (np.array(starts, np.int64), np.array(ends, np.int64))


def _character(match: re.Match[str]) -> str:
    name = f"{match[1] or match[2]};"
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, match[0])
