"""One analysis of a batch of texts, which objects, scene graphs, grades and grounding all read."""

from collections.abc import Iterable, Set
from functools import cached_property, lru_cache

import numpy as np

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.meaning.prompts import bundled_tagger, in_prompts
from vgnsl_plugin.meaning.repairs import (
    chunk_tagged_objects,
    restore_nouns,
    restore_verbs,
    unnest_keywords,
)
from vgnsl_plugin.meaning.texts import TextBatch
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.loading import loaded
from vgnsl_plugin.parsers.syntax import DependencyParser
from vgnsl_plugin.text.compounds import split_compounds
from vgnsl_plugin.text.offsets import lengths_of

DEFAULT_MODEL = "phrases_en"


class Analysis:
    """The tokens of a batch of texts, laid end to end, with their tags and dependency trees.

    The tokens are spaCy's, so the word `t-shirt` is three. Markup and escapes are gone from them.
    An array has shape (tokens,) unless another is given, and a token is named by its index.

    Attributes:
        texts: The texts as they were written. A null one is empty.
        tokens: The tokens, as a list of strings. `lower` is an array of them in lower case.
        text, sentence, word: The index of each token's text, sentence and word in the batch.
        text_bounds, sentence_bounds, word_bounds: The tokens at which those start and end, of shape
            (count + 1,). A text or a sentence may be empty.
        start, end: Each token's characters in its text as it was written.
        tag, relation: Indices into `parser.tags` and `parser.relations`.
        head: Each token's head. A sentence's root is its own head.
        left, right: The first and the last token of each token's subtree.
        in_prompt: Whether each token's text counts as a prompt, since it lacks a final full stop.
        object_chance: In a prompt, the probability that each token's word names an object.
        states: The encoder's output (tokens, ·), which has no columns unless it was asked for.
    """

    def __init__(self, batch: TextBatch, parser: DependencyParser, states: bool = False) -> None:
        self.batch, self.parser, self.texts = batch, parser, batch.texts
        self.tokens, self.word_bounds = split_compounds(batch.words)
        self.sentence_bounds = self.word_bounds[batch.bounds]
        self.word, self.sentence = _owners(self.word_bounds), _owners(self.sentence_bounds)
        self.text = batch.rows[self.word]
        self.text_bounds = self.text.searchsorted(np.arange(len(self.texts) + 1))

        # Whatever depends on a token's spelling alone is computed once for each distinct spelling.
        spellings = {token: index for index, token in enumerate(dict.fromkeys(self.tokens))}
        self._spellings, self._ids = [*spellings], dict[str, int]()
        self._spelling = np.fromiter(map(spellings.get, self.tokens), np.int64, len(self.tokens))
        ids = [self._ids.setdefault(token.lower(), len(self._ids)) for token in spellings]
        self._id, self._vocabulary = np.array(ids, np.int64)[self._spelling], set(self._ids)
        self.lower = np.array([*self._ids], object)[self._id]

        found = parser.analyse(self.tokens, np.diff(self.sentence_bounds), states)
        self.tag, self.head, self.relation, self.chunk_logits, self.states = found
        restore_verbs(self)
        self.in_prompt, self.object_chance = in_prompts(self), np.zeros(len(self.tokens))
        if len(tokens := np.flatnonzero(self.in_prompt)):
            self.object_chance[tokens] = self.tag_objects(tokens)
            self.object_chance = self.object_chance[self.word_bounds[self.word + 1] - 1]
            chunk_tagged_objects(self)
        self.left, self.right = _subtree_edges(self.head)
        unnest_keywords(self)
        restore_nouns(self)

    def tag_objects(self, tokens: np.ndarray) -> np.ndarray:
        """The tagger's probabilities for the prompts' `tokens`. Its training overrides this."""
        return bundled_tagger()(self, tokens)

    @cached_property
    def lemmas(self) -> np.ndarray:
        """Each token's dictionary form, as in spaCy's `token.lemma_`."""
        return self.lemmas_of(np.arange(len(self.tokens)))

    def lemmas_of(self, tokens: np.ndarray) -> np.ndarray:
        """The same as `lemmas[tokens]`, but faster if only those are needed."""
        count = len(self.parser.tags)
        pairs, index = np.unique(self._spelling[tokens] * count + self.tag[tokens], False, True)
        lemmas = [
            _lemma(self.parser, self._spellings[p // count], p % count) for p in pairs.tolist()
        ]
        return np.array(lemmas, object)[index]

    @cached_property
    def start(self) -> np.ndarray:
        return self._offsets[0]

    @cached_property
    def end(self) -> np.ndarray:
        return self._offsets[1]

    @cached_property
    def _offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """If a word is not spelt as it was written, each of its tokens has the whole word's."""
        start, end = self.batch.starts[self.word], self.batch.ends[self.word]
        edges = np.append(0, lengths_of(self._spellings)[self._spelling].cumsum())
        first, last = edges[self.word_bounds[self.word]], edges[self.word_bounds[self.word + 1]]
        exact = last - first == end - start
        return start + exact * (edges[:-1] - first), end - exact * (last - edges[1:])

    def is_word(self, words: Set[str] | str) -> np.ndarray:
        """Whether each token, in lower case, is one of the `words`: a set, or a spaced string."""
        words = set(words.split()) if isinstance(words, str) else words
        table = np.zeros(len(self._ids), bool)
        table[[self._ids[word] for word in self._vocabulary & words]] = True
        return table[self._id]

    def has_tag(self, tags: str) -> np.ndarray:
        """Whether each token has one of the Penn or universal `tags`, such as "NNS PRON"."""
        wanted = set(tags.split())
        return np.array([not wanted.isdisjoint(pair) for pair in self.parser.tags])[self.tag]

    def has_relation(self, relations: str) -> np.ndarray:
        """Whether each token has one of the `relations` to its head, such as "nsubj dobj"."""
        wanted = set(relations.split())
        return np.array([name in wanted for name in self.parser.relations])[self.relation]

    def has_child(self, marked: np.ndarray) -> np.ndarray:
        """Whether each token is the head of another one that is `marked` (tokens,)."""
        return self.child(marked) >= 0

    def child(self, marked: np.ndarray) -> np.ndarray:
        """Each token's last dependent that is `marked` (tokens,), or -1."""
        children, last = np.flatnonzero(marked), np.full(len(marked), -1)
        children = children[self.head[children] != children]
        np.maximum.at(last, self.head[children], children)
        return last

    def follows(self, marked: np.ndarray) -> np.ndarray:
        """Whether the token before each token, in its sentence, is `marked` (tokens,)."""
        return np.append(False, marked[:-1] & self._goes_on)[: len(marked)]

    def precedes(self, marked: np.ndarray) -> np.ndarray:
        """Whether the token after each token, in its sentence, is `marked` (tokens,)."""
        return np.append(marked[1:] & self._goes_on, False)[: len(marked)]

    @cached_property
    def _goes_on(self) -> np.ndarray:
        return self.sentence[1:] == self.sentence[:-1]

    @cached_property
    def first_conjunct(self) -> np.ndarray:
        """For `white` in `red and white`, the token `red`. Any other token is its own."""
        first = np.arange(len(self.tokens))
        is_later = self.has_relation("conj") & (self.head < first)
        first[is_later] = self.head[is_later]
        while (first != first[first]).any():
            first = first[first]
        return first


@lru_cache(1 << 15)
def _lemma(parser: DependencyParser, token: str, tag: int) -> str:
    return parser.lemma(token, tag)


def analyse(
    texts: Iterable[str | None], model: Parser | PathLike = DEFAULT_MODEL, *, states: bool = False
) -> Analysis:
    """Tokenise, tag and parse a batch of raw English texts.

    Args:
        texts: A list, or a column of pandas, NumPy or Arrow. For a spaCy doc, pass `doc.text`.
        model: A parser that gives heads, or its name or path. It is loaded once a process.
        states: Whether to keep the encoder's output for each token.

    Returns:
        The `Analysis` of all the texts.

    >>> analysis = analyse(["Two cats nap.", "A **red** hat"])
    >>> analysis.lemmas.tolist(), analysis.head.tolist()
    (['two', 'cat', 'nap', '.', 'a', 'red', 'hat'], [1, 2, 2, 2, 6, 6, 6])
    """
    parser = loaded(model)
    if not isinstance(parser, DependencyParser):
        cause = f"gives no heads, so it can't find objects; use {DEFAULT_MODEL}"
        raise InputError(f"the {parser.kind} model", cause)
    return Analysis(TextBatch(texts, parser), parser, states)


def _owners(bounds: np.ndarray) -> np.ndarray:
    """From the `bounds` of runs of tokens to the index of each token's run."""
    return np.arange(len(bounds) - 1).repeat(np.diff(bounds))


@kernel
def _subtree_edges(heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Going inwards from either end, a token is the edge of its ancestors that have none yet."""
    size = len(heads)
    edges = np.full((2, size), -1)
    for step in range(size):
        for side, token in enumerate((step, size - 1 - step)):
            at = token
            while edges[side, at] < 0:
                edges[side, at], at = token, heads[at]
    return edges[0], edges[1]
