"""The nouns and pronouns of a batch that a scene graph may be about."""

from typing import NamedTuple

import numpy as np

from vgnsl_plugin.graphs.network import Prediction
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import Mentions
from vgnsl_plugin.meaning.naming import word_lemmas

MALE, FEMALE = "he him his himself", "she her hers herself"
NEUTER, PLURAL = "it its itself", "they them their theirs themselves"


class Nodes(NamedTuple):
    """In the order of the text. Each array has shape (nodes,), and the first three hold tokens."""

    chunk_first: np.ndarray
    first: np.ndarray
    last: np.ndarray
    name: np.ndarray
    quantity: np.ndarray
    negated: np.ndarray
    pronoun: np.ndarray
    thing: np.ndarray
    """Whether it can be an object. "The image" can't, but a pronoun may still refer to it."""
    wanted: np.ndarray
    """Whether the graph lists it even if no other mention of it is listed."""


def find_nodes(a: Analysis, mentions: Mentions, found: Prediction) -> Nodes:
    """The noun chunks, the pronouns, and the further nouns that the network takes for objects."""
    in_fact = np.zeros(len(a.head), bool)
    in_fact[found.slots[:, 0]] = in_fact[found.slots[found.predicate != "", 1]] = True
    wanted = in_fact | (found.is_object > 0.5) & (np.diff(a.word, append=-1) != 0)
    pronoun = a.is_word(f"{MALE} {FEMALE} {NEUTER} {PLURAL}") & a.has_tag("PRON")
    chunk = np.full(len(a.head), -1)
    chunk[mentions.last] = np.arange(len(mentions.last))
    last = np.flatnonzero(pronoun | (wanted | (chunk >= 0)) & ~a.has_tag("PRON"))
    pronoun, wanted, is_chunk = pronoun[last], wanted[last], chunk[last] >= 0

    def of_chunk(column: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        values = otherwise.copy()
        values[is_chunk] = column[chunk[last[is_chunk]]]
        return values

    first = np.where(pronoun, last, found.firsts[last, 0])
    name, no = np.full(len(last), "", object), np.zeros(len(last), bool)
    name[~is_chunk] = [lemma.lower() for lemma in word_lemmas(a, last[~is_chunk])]
    negated = of_chunk(mentions.negated, no)
    thing = (of_chunk(mentions.visual | mentions.negated, ~no) | wanted) & ~pronoun
    chunk_first = np.minimum(first, of_chunk(mentions.first, a.left[last]))
    quantity = of_chunk(mentions.number, np.full(len(last), None))
    return Nodes(
        chunk_first,
        first,
        last,
        of_chunk(mentions.name, name),
        quantity,
        negated,
        pronoun,
        thing,
        wanted,
    )
