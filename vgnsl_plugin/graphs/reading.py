"""From raw texts to their scene graphs."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise, product

import numpy as np

from vgnsl_plugin.graphs.coreference import find_referents
from vgnsl_plugin.graphs.graph import Attribute, Entity, Mention, Offsets, Relation, SceneGraph
from vgnsl_plugin.graphs.negation import negation_scopes
from vgnsl_plugin.graphs.network import Network, Prediction
from vgnsl_plugin.graphs.nodes import FEMALE, MALE, Nodes, find_nodes
from vgnsl_plugin.meaning.analysis import Analysis, analyse
from vgnsl_plugin.meaning.counting import count_of
from vgnsl_plugin.meaning.mentions import find_mentions
from vgnsl_plugin.meaning.texts import values
from vgnsl_plugin.parsers.loading import BUNDLED

_CHARACTERS_AT_ONCE = 40_000  # the network's layers take some kilobytes a token


def scene_graphs(texts: Iterable[str | None]) -> list[SceneGraph]:
    """Read the scene graph of each English text, with the bundled model `graphs_en`.

    Args:
        texts: Raw captions: a list, or a column of pandas, NumPy or Arrow. Many at once are fastest.

    Returns:
        One `SceneGraph` for each text. An empty or null text has an empty graph.

    >>> print(scene_graphs(["A kettle stands on a stove. It is green."])[0])
    ( kettle , is , green ) , ( kettle , stand on , stove )
    """
    if isinstance(texts, str):
        raise TypeError("give a batch of texts, such as ['A dog naps.']")
    texts = values(texts)
    sizes = np.cumsum([len(text) if isinstance(text, str) else 0 for text in texts])
    cuts = np.flatnonzero(np.diff(sizes // _CHARACTERS_AT_ONCE)) + 1
    batches = (analyse(texts[i:j], states=True) for i, j in pairwise([0, *cuts, len(texts)]))
    return [graph for batch in batches for graph in read_graphs(batch, bundled_network())]


@cache
def bundled_network() -> Network:
    """The network of `graphs_en`, which is loaded once a process."""
    return Network.load(BUNDLED / "graphs_en" / "graphs.safetensors")


def read_graphs(a: Analysis, network: Network) -> list[SceneGraph]:
    """The graph that `network` finds in each text of `a`, which must hold the parser's states."""
    if not a.tokens:
        return [SceneGraph(text) for text in a.texts]
    mentions = find_mentions(a)
    found = network.predict(a, mentions)
    nodes = find_nodes(a, mentions, found)
    spans = _offsets(a, nodes.first, nodes.last)
    objects, entities = _entities(a, nodes, spans, found, network)

    node_at = np.full(len(a.head), -1)
    node_at[nodes.last] = np.arange(len(nodes.last))
    subjects, others = found.slots[:, :2].T
    scopes, firsts = negation_scopes(a), found.firsts[others, 1]
    is_attribute, words = found.predicate == "", found.predicate.copy()
    words[is_attribute] = _values(a, firsts[is_attribute], others[is_attribute], network)
    value_spans = iter(_offsets(a, firsts[is_attribute], others[is_attribute]))
    columns = [a.text[subjects], node_at[subjects], node_at[others], is_attribute, words]
    columns += [scopes[subjects] != scopes[others], found.confidence.astype(float).round(3)]

    # A fact that a text repeats is listed once, where it first stands.
    attributes: list[dict[tuple, Attribute]] = [{} for _ in a.texts]
    relations: list[dict[tuple, Relation]] = [{} for _ in a.texts]
    for text, own, other, is_value, word, denied, confidence in zip(*(c.tolist() for c in columns)):
        if is_value:
            span = next(value_spans)
            for subject in entities[own]:
                negated = denied or subject.negated
                attribute = Attribute(subject, word, spans[own], span, negated, confidence)
                attributes[text].setdefault((subject.number, word, negated), attribute)
            continue
        for subject, end in product(entities[own], entities[other]):
            if subject is not end:
                negated = denied or subject.negated or end.negated
                relation = Relation(
                    subject, word, end, spans[own], spans[other], negated, confidence
                )
                relations[text].setdefault((subject.number, word, end.number, negated), relation)
    return [
        SceneGraph(text, tuple(own), tuple(qualities.values()), tuple(links.values()))
        for text, own, qualities, links in zip(a.texts, objects, attributes, relations)
    ]


def _entities(
    a: Analysis, nodes: Nodes, spans: list[Offsets], found: Prediction, network: Network
) -> tuple[list[list[Entity]], list[list[Entity]]]:
    """The entities of each text, and those that each node refers to. Node -1 refers to none."""
    chains: dict[int, list[int]] = {}
    for node, firsts in enumerate(find_referents(a, nodes, network.settings)):
        for first in firsts:
            chains.setdefault(first, []).append(node)
    is_person = a.is_word(f"{MALE} {FEMALE}")[nodes.last]  # a "she" that no noun has named
    words = np.where(is_person, "person", _phrases(a, nodes.first, nodes.last, network)).tolist()
    names = np.where(is_person, "person", nodes.name).tolist()
    chunks = _offsets(a, nodes.chunk_first, nodes.last)
    mentions = [*map(Mention, spans, chunks, nodes.pronoun.tolist())]
    can_be, wanted = (nodes.thing | is_person).tolist(), nodes.wanted.tolist()
    texts, negated = a.text[nodes.last].tolist(), nodes.negated.tolist()
    confidences = found.is_object[nodes.last].astype(float).round(3).tolist()

    objects: list[list[Entity]] = [[] for _ in a.texts]
    entities: list[list[Entity]] = [[] for _ in range(len(spans) + 1)]
    for first, chain in chains.items():
        if can_be[first] and any(map(wanted.__getitem__, chain)):
            own, confidence = objects[texts[first]], max(map(confidences.__getitem__, chain))
            description = words[first], names[first], nodes.quantity[first], negated[first]
            own.append(
                Entity(len(own), *description, confidence, tuple(map(mentions.__getitem__, chain)))
            )
            for node in chain:
                entities[node].append(own[-1])
    return objects, entities


def _offsets(a: Analysis, firsts: np.ndarray, lasts: np.ndarray) -> list[Offsets]:
    return [*map(Offsets, a.start[firsts].tolist(), a.end[lasts].tolist())]


def _phrases(a: Analysis, firsts: np.ndarray, lasts: np.ndarray, network: Network) -> np.ndarray:
    """The words of each run of tokens, in lower case and in the usual spelling."""
    phrases, long = a.lower[lasts], firsts < lasts
    texts = a.batch.plain_texts(a.word[firsts[long]], a.word[lasts[long]])
    phrases[long] = [text.lower() for text in texts]
    return np.array([*map(network.settings["spellings"].get, phrases, phrases)], object)


def _values(a: Analysis, firsts: np.ndarray, lasts: np.ndarray, network: Network) -> np.ndarray:
    """The words of attributes. A count is written in digits, and "sleeps" as "sleeping"."""
    phrases = _phrases(a, firsts, lasts, network)
    for at in np.flatnonzero(a.has_tag("NUM")[lasts] | a.is_word("dozen")[lasts]).tolist():
        phrases[at] = str(count_of(phrases[at], True) or phrases[at])
    finite = (firsts == lasts) & (a.has_tag("VB VBZ VBP") & a.has_child(a.has_relation("nsubj")))[
        lasts
    ]
    for at, lemma in zip(np.flatnonzero(finite).tolist(), a.lemmas_of(lasts[finite])):
        stem = re.sub(r"^([^aeiou]*[aeiou])([bdgmnpt])$", r"\1\2\2", lemma)
        phrases[at] = re.sub(r"(?<=[^eo])e$", "", re.sub("ie$", "y", stem)) + "ing"
    return phrases
