"""The tokens that spaCy makes of English text, by spaCy's own rules but without importing it.

The method is described under "How spaCy's tokenizer works" in spaCy's manual.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from vgnsl_plugin.text.spacy_rules import english_rules
from vgnsl_plugin.trees.tree import Span

# One space belongs to the chunk before it. Any other whitespace is a token.
_CHUNK = re.compile(r"(\S+)( ?)|(\s+)")
# Most chunks: a word, perhaps with quotes, a possessive and a mark.
_PLAIN_CHUNK = re.compile(
    r"""(["“])? ([A-Za-z]+(?:-[A-Za-z]+)*) (['’]s)? ([,;:]|(?<=[a-z])\.)? (?:(["”])([,.])?)?""",
    re.VERBOSE,
)


class Token(NamedTuple):
    """As much of spaCy's `Token` as `tokenizer.py` reads."""

    text: str
    whitespace_: str


class EnglishTokenizer:
    """Called like spaCy's tokenizer. `rules` has the tokens of each exception, like "don't"."""

    def __init__(self) -> None:
        rules = english_rules()
        self._prefix, self._suffix, self._infix, self._url = map(re.compile, rules[:4])
        self.rules, self._longest = rules.exceptions, max(map(len, rules.exceptions))

    def __call__(self, text: str) -> list[Token]:
        tokens: list[Token] = []
        for chunk, space, blank in _CHUNK.findall(text):
            tokens += _spaced(self._split(chunk, self.rules) if chunk else [blank], space)
        for start, end in sorted(self._exceptions_in(tokens), reverse=True):
            *inner, last = tokens[start:end]
            if not any(token.whitespace_ for token in inner):
                whole = "".join(token.text for token in tokens[start:end])
                tokens[start:end] = _spaced(self.rules[whole], last.whitespace_)
        return tokens

    def plain_words(self, chunk: str) -> list[str] | None:
        """A `_PLAIN_CHUNK`'s words, quickly. None for any other chunk, and for an exception."""
        if not (plain := _PLAIN_CHUNK.fullmatch(chunk)):
            return None
        last = plain[2].rpartition("-")[2]
        if last in self.rules or last + (plain[3] or plain[4] or "") in self.rules:
            return None
        return [*filter(None, plain.groups())]

    def _split(self, chunk: str, exceptions: Collection[str]) -> list[str]:
        """Peel marks off both ends until none is left or an exception is, and split the rest."""
        if chunk.isascii() and chunk.isalpha() and chunk not in exceptions:
            return [chunk]
        front: list[str] = []
        back: list[str] = []
        while chunk and chunk not in exceptions:
            prefix = _found(self._prefix, chunk)
            rest = chunk.removeprefix(prefix)
            suffix = "" if rest in exceptions else _found(self._suffix, rest)
            if suffix and chunk.removesuffix(suffix) in exceptions:
                prefix, rest = "", chunk
            if not (prefix or suffix):
                break
            front.append(prefix)
            back.append(suffix)
            chunk = rest.removesuffix(suffix)
        middle = self.rules[chunk] if chunk in exceptions else self._around_infixes(chunk)
        return [*filter(None, front + middle + back[::-1])]

    def _around_infixes(self, text: str) -> list[str]:
        infixes = () if self._url.match(text) else self._infix.finditer(text)
        cuts = [at for infix in infixes if infix.start() for at in infix.span()]
        return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]

    def _exceptions_in(self, tokens: list[Token]) -> Iterator[Span]:
        """Runs of tokens that are an exception in pieces, such as `Mr` `.`, even across a space.

        A run that overlaps a longer or an earlier one is left out.
        """
        runs, texts = [], [token.text for token in tokens]
        for start in range(len(texts)):
            whole = ""
            for end in range(start + 1, len(texts) + 1):
                if len(whole := whole + texts[end - 1]) > self._longest:
                    break
                is_run = end > start + 1 and whole in self.rules
                if is_run and self._split(whole, ()) == texts[start:end]:
                    runs.append((start, end))
        taken: set[int] = set()
        for start, end in sorted(runs, key=lambda run: run[0] - run[1]):
            if taken.isdisjoint((start, end - 1)):
                yield start, end
            taken.update(range(start, end))


def _found(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[0] if match else ""


def _spaced(texts: list[str], space: str) -> list[Token]:
    return [*(Token(text, "") for text in texts[:-1]), Token(texts[-1], space)]
