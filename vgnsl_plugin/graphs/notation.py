"""FACTUAL's notation for scene graphs (Li et al. 2023): `( dog , chase , ball ) , ( wall )`."""

import re
from collections.abc import Iterable

_FACT = re.compile(r"\(([^()]*)\)")
_RESERVED = str.maketrans("", "", "(),")


def write_notation(facts: Iterable[tuple[str, ...]]) -> str:
    """The `facts` as one string. Commas and brackets inside a part are dropped.

    >>> write_notation([("dog", "is", "wet"), ("wall",)])
    '( dog , is , wet ) , ( wall )'
    """
    parts = (" , ".join(part.translate(_RESERVED) for part in fact) for fact in facts)
    return " , ".join(f"( {part} )" for part in parts)


def read_notation(graph: str) -> list[tuple[str, ...]]:
    """The facts of a `graph` that is written in the notation, each as a tuple of its parts.

    >>> read_notation("( dog , is , wet ) , ( wall )")
    [('dog', 'is', 'wet'), ('wall',)]
    """
    return [tuple(part.strip() for part in fact.split(",")) for fact in _FACT.findall(graph)]
