"""From raw texts to their scene graphs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise, product

import numpy as np

from vgnsl_plugin.graphs.coreference import find_referents
from vgnsl_plugin.graphs.features import in_first_sentence
from vgnsl_plugin.graphs.graph import Attribute, Entity, Mention, Offsets, Relation, SceneGraph
from vgnsl_plugin.graphs.network import Network, Prediction
from vgnsl_plugin.meaning.analysis import Analysis, analyse
from vgnsl_plugin.meaning.counting import count_of
from vgnsl_plugin.meaning.mentions import Mentions, find_mentions
from vgnsl_plugin.meaning.texts import values
from vgnsl_plugin.parsers.loading import BUNDLED

_CHARACTERS_AT_ONCE = 20_000  # more is slower, as the network's layers take kilobytes a token
# The least probabilities of an object: in no fact, after the first sentence, and not `visual`.
_LONE, _LATER, _SURE = 0.3, 0.8, 0.9


def scene_graphs(texts: Iterable[str | None]) -> list[SceneGraph]:
    """Read the scene graph of each English text, with the bundled model `graphs_en`.

    Args:
        texts: Raw captions: a list, or a column of pandas, NumPy or Arrow. Batches are fastest.

    Returns:
        One `SceneGraph` for each text. An empty or null text has an empty graph.

    >>> print(scene_graphs(["A kettle stands on a stove. It is green."])[0])
    ( kettle , is , green ) , ( kettle , stand on , stove )
    """
    if isinstance(texts, str):
        raise TypeError("give a batch of texts, such as ['A dog naps.']")
    batches = analysed_batches(values(texts))
    return [graph for batch in batches for graph in read_graphs(batch, bundled_network())]


def analysed_batches(texts: list[str | None]) -> Iterator[Analysis]:
    """The `texts` in order, analysed for `read_graphs`, in batches of the size that suits it."""
    sizes = np.cumsum([len(text) if isinstance(text, str) else 0 for text in texts])
    cuts = np.flatnonzero(np.diff(sizes // _CHARACTERS_AT_ONCE)) + 1
    return (analyse(texts[i:j], states=True) for i, j in pairwise([0, *cuts, len(texts)]))


@cache
def bundled_network() -> Network:
    """The network of `graphs_en`, which is loaded once a process."""
    np.empty(30 << 20, np.uint8)  # once glibc has freed such a block, it reuses batches' memory
    return Network(BUNDLED / "graphs_en" / "graphs.safetensors")


def read_graphs(a: Analysis, network: Network, chunks: Mentions | None = None) -> list[SceneGraph]:
    """The graph that `network` finds in each text of `a`, which must hold the parser's states.

    A caller that already has `find_mentions(a)` saves time by giving it as `chunks`.
    """
    if not a.tokens:
        return [SceneGraph(text) for text in a.texts]
    nouns, found = find_nouns(a, network, chunks or find_mentions(a))
    objects, places = _entities(a, nouns, found, network)
    (subjects, others), words = found.ends.T, found.predicate.copy()
    is_value, firsts, scope = words == "", found.firsts[others, 1], _negation_scopes(a)
    words[is_value] = _values(a, firsts[is_value], others[is_value], network)
    columns = [a.text[subjects], subjects, others, is_value, words, a.start[firsts], a.end[others]]
    columns += [scope[subjects] != scope[others], found.confidence.astype(float).round(3)]

    # A fact that a text repeats is listed once, where it first stands.
    attributes: list[dict[tuple, Attribute]] = [{} for _ in a.texts]
    relations: list[dict[tuple, Relation]] = [{} for _ in a.texts]
    for text, i, j, value, word, start, end, denied, p in zip(*(c.tolist() for c in columns)):
        for own, span in places[i] if value else ():
            fact = Attribute(own, word, span, Offsets(start, end), denied or own.negated, p)
            attributes[text].setdefault((own.number, word, fact.negated), fact)
        for (own, span), (other, at) in () if value else product(places[i], places[j]):
            link = Relation(own, word, other, span, at, denied or own.negated or other.negated, p)
            if own is not other:
                relations[text].setdefault((own.number, word, other.number, link.negated), link)
    parts = zip(a.texts, objects, map(dict.values, attributes), map(dict.values, relations))
    return [SceneGraph(text, tuple(x), tuple(y), tuple(z)) for text, x, y, z in parts]


def find_nouns(a: Analysis, network: Network, chunks: Mentions) -> tuple[Mentions, Prediction]:
    """The `chunks` with the nouns and pronouns inside them, as in `the man's hat`; the facts."""
    found = network.predict(a, chunks)
    further = np.setdiff1d(np.flatnonzero(found.is_object > _LONE), chunks.last)
    order, both = np.append(chunks.last, further).argsort(), zip(chunks, find_mentions(a, further))
    return Mentions(*(np.concatenate(column)[order] for column in both)), found


def _entities(a: Analysis, nouns: Mentions, found: Prediction, network: Network) -> tuple:
    """The entities of each text, and each token's entities, each with the mention's offsets."""
    last, chance, pronoun = nouns.last, found.is_object[nouns.last], a.has_tag("PRON")[nouns.last]
    first = np.where(pronoun, last, np.minimum(found.firsts[last, 0], nouns.name_first))
    trusted = in_first_sentence(a)[last] | (chance > _LATER)
    in_fact = np.isin(last, np.append(found.ends[:, 0], found.ends[found.predicate != "", 1]))
    someone, absent = a.is_word("he him his she her")[last], nouns.negated
    is_noun = (a.has_tag("NOUN") & ~a.is_word("one ones other others"))[last]
    thing = (nouns.visual | absent | someone | in_fact & (chance > _SURE) & is_noun).tolist()
    used = np.isin(last, found.ends[np.isin(found.ends[:, 0], last[thing])])  # "made of oak"
    wanted = (in_fact | ((chance > _LONE) | nouns.visual) & ~used) & trusted
    words = np.where(someone, "person", _phrases(a, first, last, network))  # if no noun says who
    fields = [*zip(words, np.where(someone, words, nouns.name), nouns.number, absent.tolist())]
    columns = last, a.start[first], a.start[first.clip(0, nouns.first)], a.end[last], pronoun
    rows, sure = [*zip(*(c.tolist() for c in columns))], chance.astype(float).round(3).tolist()

    chains, places = defaultdict(list), defaultdict(list)
    for node, referents in enumerate(find_referents(a, nouns, network)):
        for referent in filter(thing.__getitem__, referents):
            chains[referent].append(node)
    objects: list[list[Entity]] = [[] for _ in a.texts]
    for head, chain in chains.items():
        if any(wanted[n] for n in chain):
            own, parts = objects[a.text[last[head]]], [rows[n] for n in chain]
            mentions = [Mention(Offsets(i, j), Offsets(left, j), p) for _, i, left, j, p in parts]
            own.append(Entity(len(own), *fields[head], max(sure[n] for n in chain), (*mentions,)))
            for part, mention in zip(parts, mentions):
                places[part[0]].append((own[-1], mention.span))
    return objects, places


def _phrases(a: Analysis, firsts: np.ndarray, lasts: np.ndarray, network: Network) -> np.ndarray:
    """The words of each run of tokens, in lower case and in the usual spelling."""
    phrases, long = a.lower[lasts], firsts < lasts
    phrases[long] = [t.lower() for t in a.batch.plain_texts(*a.word[[firsts[long], lasts[long]]])]
    return np.array([*map(network.settings["spellings"].get, phrases, phrases)], object)


def _values(a: Analysis, firsts: np.ndarray, lasts: np.ndarray, network: Network) -> np.ndarray:
    """The words of attributes. A count is written in digits, and "sleeps" as "sleeping"."""
    phrases = _phrases(a, firsts, lasts, network)
    for at in np.flatnonzero((a.has_tag("NUM") | a.is_word("dozen"))[lasts]).tolist():
        phrases[at] = str(count_of(phrases[at], True) or phrases[at])
    finite = a.has_tag("VB VBZ VBP") & a.has_child(a.has_relation("nsubj"))
    rows = np.flatnonzero((firsts == lasts) & finite[lasts])
    for at, lemma in zip(rows.tolist(), a.lemmas_of(lasts[rows])):
        stem = re.sub(r"^([^aeiou]*[aeiou])([bdgmnpt])$", r"\1\2\2", lemma)
        phrases[at] = re.sub(r"(?<=[^eo])e$", "", re.sub("ie$", "y", stem)) + "ing"
    return phrases


def _negation_scopes(a: Analysis) -> np.ndarray:
    """For each token, the negation that it follows in its clause, or -1.

    In "a man isn't holding the red cup", `red` and `cup` share one, so only the holding is denied.
    """
    own, scope = np.arange(len(a.head)), np.full(len(a.head), -1)
    negates = a.is_word("not n't n’t never neither") & ~a.precedes(a.is_word("only just far"))
    at = own[negates | a.is_word("longer") & a.follows(a.is_word("no"))]
    scope[a.head[at]] = scope[(at + 1).clip(max=own[-1])] = at
    is_asserted = a.has_relation("conj") & a.has_child(a.is_word("and but yet"))[a.head]
    heirs = own[~is_asserted & ~a.has_relation("advcl ccomp nsubj nsubjpass") & (scope < 0)]
    while (found := scope[a.head[heirs]] >= 0).any():
        scope[heirs[found]], heirs = scope[a.head[heirs[found]]], heirs[~found]
    turns = a.is_word("but instead rather ;").cumsum() + a.sentence
    return np.where((own > scope) & (turns == turns[scope]), scope, -1)
