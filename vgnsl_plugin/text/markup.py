"""Markdown and prompt syntax, which are layout and not words."""

import re

from vgnsl_plugin.text.noise import BREAK, hide_noise

# A quick test that most texts fail. spaCy itself splits "red.The".
_MAY_HAVE_MARKUP = re.compile(
    r"[\n\r*#_`~<>|({\[\\•·▪●◦，:.!?](?:(?<![.!?])|(?<![a-z]\.)\w|[a-z]|(?<=\d\.) )"
)
_MARKER = r"(?:\#{1,6}|>+|[-+*–]|\d{1,2}[.)]|[a-z]\))[^\S\n\r]+(?:\[[ x]\]\ )?|[•·▪●◦]"
_BLOCK = re.compile(rf"[^\S\n\r]*(?:{_MARKER}|\*\*|\|)")
_LINE = re.compile(r"(?<![^\n\r])[^\n\r]*(?:\r\n?|\n)")
_UNFINISHED = re.compile(r"(?:,|\b(?:an?|the|of|in|on|at|to|by|with|and|or|is|are))\s*$")
_WRAPPED_WIDTH = 50

_HIDDEN = re.compile(
    rf"""(?:(?<![^\n\r|]) | (?=[<*~_`\\])) (?:      # a quick test of the place
      (?<![^\n\r]) [^\S\n\r]* (?:{_MARKER})+    # a heading, a quotation or an item of a list
    | <\ ?(?:lora|lyco|hypernet|embedding)\ ?:[^<>\n]*>
    | (?<!\d)\* | \*(?!\ ?\d) | ~~ | (?<!\w)_+ | _{{1,3}}(?!\w)    # emphasis
    | (?<!`)`(?=\w) | (?<=\w)` | `{{3}}         # code
    | \\[()]                                    # a prompt's escaped bracket
    | (?<=\|)[\ :]*-{{2,}}[-\ :]*               # the rule under a table's header
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_WORDS, _WEIGHT = r"[^()\[\]{}\n]{0,500}?", r"(?: ?: ?-?\d?\.\d{1,2}|(?<!\d): ?\d)"
# In each of these, the two groups are hidden and the words between them stay.
_AROUND_WORDS = [
    re.compile(rf"(!?\[){_WORDS}(\]\([^\s()]*\))"),  # [a link](address)
    re.compile(rf"([(\[{{]{{2,9}}){_WORDS}({_WEIGHT}?[)\]}}]{{2,}})"),  # ((emphasis))
    *[re.compile(rf"([(\[{{]){_WORDS}({_WEIGHT} ?[)\]}}])")] * 2,  # (weights (may nest:1.2):0.8)
    re.compile(rf"(\(){_WORDS}(\)(?:[+-]+|\d\.\d+))(?!\w)"),  # (emphasis)++ and (emphasis)1.2
    re.compile(rf"\b(?:[Aa]n?|[Tt]he) ([(\[{{]){_WORDS}([)\]}}])"),  # a (brown owl)
    re.compile(r"(?<=[a-z])()(:\d?\.\d{1,2})\b"),  # a weight without brackets
]
_SEPARATOR = re.compile(
    r"""(?=[hw@|，:.!?]|\ [B\d]) (?:                # a quick test of the first characters
      (https?://\S+ | www\.\S+ | @[\w.]+)          # an address stays whole
    | [|，]+ | ::-?[\d.]* | (?<=[^A-Z\s])\ BREAK\b # between the parts of a prompt
    | (?<=[.!?:])\ \d{1,2}[.)](?=\ +[A-Z])         # a numbered item within a line
    | (?<=[\d)])[.!?](?=[A-Z][a-z]|A\ ) | (?<=[a-z])[!?](?=[A-Z])  # stops that spaCy doesn't split
    | (?<=[a-z]{3})\.(?=[a-z]{3})(?!(?:com|org|net|edu|gov|jpe?g|png|gif|webp|html|txt|pdf)\b)
    )""",
    re.VERBOSE,
)


def hide_markup(text: str) -> str:
    """The text with spaces in place of markup and noise, and `BREAK` where they end a sentence.

    Every word stays where it was, so offsets into the result hold for the original.

    >>> hide_markup("1. A **red** (owl:1.3) | a fox\\n2. Two cats").replace(BREAK, "/")
    '   A   red    owl      / a fox/   Two cats'
    """
    return _hide_layout(hide_noise(text))


def _hide_layout(text: str) -> str:
    if not (_MAY_HAVE_MARKUP.search(text) or _BLOCK.match(text) or "BREAK" in text):
        return text
    if "\n" in text or "\r" in text:
        lines = _LINE.sub(_ended_line, text)
        # Markers are found in the text itself, whose line ends are still there.
        hidden = _HIDDEN.sub(_blank, text)
        text = "".join(BREAK if end == BREAK else kept for end, kept in zip(lines, hidden))
    else:
        text = _HIDDEN.sub(_blank, text)
    for pattern in _AROUND_WORDS if any(mark in text for mark in "([{:") else ():
        text = pattern.sub(_blank_groups, text)
    return _SEPARATOR.sub(lambda match: match[1] or BREAK.ljust(len(match[0])), text)


def _ended_line(match: re.Match[str]) -> str:
    """A line break ends a sentence, unless it only wraps a paragraph."""
    line, text = match[0], match.string
    is_heading = line.lstrip().startswith("#") or line.rstrip().endswith((":", "**"))
    is_long = len(line) > _WRAPPED_WIDTH and text[match.end() :][:9].lstrip()[:1].islower()
    wraps = (is_long or _UNFINISHED.search(line[-9:])) and not is_heading
    return line if wraps and not _BLOCK.match(text, match.end()) else line[:-1] + BREAK


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _blank_groups(match: re.Match[str]) -> str:
    text, (before, start), (end, after) = match.string, match.span(1), match.span(2)
    hidden = " " * (start - before) + text[start:end] + " " * (after - end)
    return text[match.start() : before] + hidden
