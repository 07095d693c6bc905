"""The `vgnsl_parser` pipeline component."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import srsly
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch, raise_error
from spacy.vocab import Vocab

from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.forking import avoid_torch_hang
from vgnsl_plugin.parsers.labelled import LabelledParser
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.parsers.syntax import DependencyParser
from vgnsl_plugin.pipeline import doc_trees, extensions, noun_chunks, token_attributes
from vgnsl_plugin.pipeline.sentences import find_sentences, set_sentences
from vgnsl_plugin.text.tokenizer import regroup
from vgnsl_plugin.trees.tree import PHRASE_LABEL, Span, Tree

_SYNTAX = ["token.tag", "token.pos", "token.lemma", "token.dep", "token.head"]

_Phrases = tuple[list[Span], list[float] | None, list[str] | None]


class Parse(NamedTuple):
    """A doc's sentences and its constituents in pre-order, as half-open token offsets."""

    sentences: list[Span]
    spans: list[Span]
    confidences: list[float] | None
    labels: list[str] | None
    tokens: list[token_attributes.Row]
    """Empty unless the model gives tags and dependencies."""


class ConstituencyParser:
    """Gives every sentence of a doc a tree. Add it with `nlp.add_pipe("vgnsl_parser")`.

    `model` is a name or path for `load_parser`, and `prefix` goes before the names of the
    attributes, span groups and scores. `assigns` names the attributes that every model sets. The
    methods are those of spaCy's `Pipe`.
    """

    def __init__(
        self,
        vocab: Vocab,
        name: str,
        *,
        model: str | None,
        prefix: str,
        scorer: Callable[..., dict[str, Any]] | None,
        assigns: Sequence[str] = (),
    ) -> None:
        self.vocab = vocab
        self.name = name
        self.scorer = scorer
        self._always_assigns = [name.replace("._.", f"._.{prefix}") for name in assigns]
        self.assigns = [*self._always_assigns]
        self._model = model
        self._prefix = prefix
        self._key = doc_trees.spans_key(prefix)
        self._error_handler: Callable[..., Any] = raise_error
        self._parser: Parser | None = None
        self._register()
        # `spacy.load` passes the original config before it calls `from_disk`, and by then the
        # model may be gone. So a model that can't be loaded is an error only at first use.
        with suppress(InputError):
            self._adopt(load_parser(model, vocab.lang))

    def _register(self) -> None:
        extensions.register(self._prefix)
        self._prepare(self.vocab)

    def _adopt(self, parser: Parser) -> Parser:
        warned = self._parser is not None and self._parser.language == parser.language
        if parser.language not in (None, self.vocab.lang) and not warned:
            warnings.warn(
                f"{self.name} has a model of the language {parser.language!r} in a pipeline for "
                f"{self.vocab.lang!r}, so its trees will be poor. Train one on captions in that "
                "language (`vgnsl init DIR`, then `allennlp train`; see docs/spacy.md) and pass "
                "config={'model': 'RUN/model.tar.gz'}",
                stacklevel=2,
            )
        self._parser = parser
        # In place, because the pipeline's meta holds this list, and `from_disk` comes later.
        syntax = _SYNTAX if isinstance(parser, DependencyParser) else []
        self.assigns[:] = self._always_assigns + syntax
        self._prepare(self.vocab)
        return parser

    def _prepare(self, vocab: Vocab) -> None:
        """Let the vocab's docs reach the model and its noun chunks, even docs that were loaded."""
        # `Token._.concreteness` needs the model, and a token refers only to its vocab.
        vocab.cfg[self._key] = self  # type: ignore[attr-defined]
        if isinstance(self._parser, LabelledParser):
            vocab.get_noun_chunks = noun_chunks.wrapped(vocab.get_noun_chunks, self._key)  # type: ignore[attr-defined]
            for label in self._parser.labels:
                vocab.strings.add(label)

    @property
    def parser(self) -> Parser:
        """The model, as `load_parser` returns it."""
        return self._parser or self._adopt(load_parser(self._model, self.vocab.lang))

    def __call__(self, doc: Doc) -> Doc:
        self.set_annotations([doc], self.predict([doc]))
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Parse the docs, `batch_size` of them in each call of the model."""
        for docs in minibatch(stream, size=batch_size):
            try:
                self.set_annotations(docs, self.predict(docs))
            except Exception as error:
                self._error_handler(self.name, self, docs, error)
            else:
                yield from docs

    def predict(self, docs: Sequence[Doc]) -> list[Parse]:
        """Parse the sentences of all the docs as one batch, without modifying the docs."""
        parser, boundaries, words, extents = self.parser, [], [], []
        all_texts = [[token.text for token in doc] for doc in docs]
        if isinstance(parser, DependencyParser):
            all_texts = [*map(token_attributes.without_markup, docs, all_texts)]
        for doc, texts in zip(docs, all_texts):
            boundaries.append(find_sentences(doc, texts))
            for start, end in boundaries[-1]:
                sentence_words, sentence_extents = regroup(doc, start, texts[start:end])
                words.append(sentence_words)
                extents.append(sentence_extents)
        avoid_torch_hang()
        parser.check_language(words)
        parsed = zip(parser.parse(words), extents)
        join = _join_labelled if isinstance(parser, LabelledParser) else _join
        tokens: list[list[token_attributes.Row]] = [[] for _ in docs]
        if isinstance(parser, DependencyParser):
            tokens = token_attributes.analyse(parser, docs, all_texts, boundaries)
        return [Parse(own, *join(own, parsed), rows) for own, rows in zip(boundaries, tokens)]

    def set_annotations(self, docs: Sequence[Doc], parses: Sequence[Parse]) -> None:
        """Store the sentences, trees and token attributes that `predict` found."""
        # The docs' vocab differs from ours if the component was sourced from another pipeline.
        for vocab in {doc.vocab for doc in docs}:
            self._prepare(vocab)
        for doc, parse in zip(docs, parses):
            set_sentences(doc, parse.sentences)
            token_attributes.set_attributes(doc, parse.tokens)
            doc_trees.store(doc, self._key, parse.spans, parse.confidences, parse.labels)
            if parse.labels is not None:
                doc.noun_chunks_iterator = noun_chunks.wrapped(doc.noun_chunks_iterator, self._key)  # type: ignore[attr-defined]

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        """Bracket precision, recall and F1 against the examples' gold phrases."""
        return self.scorer(examples, **settings | {"key": self._key}) if self.scorer else {}

    def get_error_handler(self) -> Callable[..., Any]:
        """The function that `pipe` calls when a batch fails."""
        return self._error_handler

    def set_error_handler(self, error_handler: Callable[..., Any]) -> None:
        """Set that function, as `nlp.set_error_handler` does."""
        self._error_handler = error_handler

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Write the model's weights into a folder."""
        storage.save_parser(self.parser, path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "ConstituencyParser":
        """Replace the model by the one that `to_disk` wrote."""
        self._adopt(storage.from_files(storage.read_files(path), path))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """The files of `to_disk`, as one msgpack message."""
        return srsly.msgpack_dumps(storage.to_files(self.parser))

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "ConstituencyParser":
        """Replace the model by the one from `to_bytes`."""
        source = f"the bytes given to {self.name}"
        try:
            files = srsly.msgpack_loads(data)
        except (ValueError, TypeError):
            raise InputError(source, "are truncated or not from its to_bytes()") from None
        self._adopt(storage.from_files(files, source))
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_parser": storage.to_files(self.parser)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _parser=storage.from_files(state["_parser"], state["name"]))
        self._register()


def _join(sentences: list[Span], parsed: Iterator[tuple[Tree, list[Span] | None]]) -> _Phrases:
    """Consume one tree a sentence, and convert its word offsets to the doc's token offsets."""
    spans: list[Span] = []
    confidences: list[float] = []
    has_confidences = False
    for (first, last), (tree, extents) in zip(sentences, parsed):
        has_confidences = has_confidences or tree.confidences is not None
        scores = tree.confidences or [1.0] * len(tree.spans)
        if extents is None and tree.spans:
            spans += [(first + i, first + j) for i, j in tree.spans] if first else tree.spans
            confidences += scores
            continue
        # The root includes outer whitespace tokens; a word of several tokens becomes a phrase.
        found = {(first, last): scores[0] if scores else 1.0}
        if extents and tree.spans:
            for (i, j), score in zip(tree.spans[1:], scores[1:]):
                found[extents[i][0], extents[j - 1][1]] = score
            found |= {(start, end): 1.0 for start, end in extents if end - start > 1}
        for span in sorted(found, key=lambda span: (span[0], -span[1])):
            spans.append(span)
            confidences.append(found[span])
    return spans, confidences if has_confidences else None, None


def _join_labelled(
    sentences: list[Span], parsed: Iterator[tuple[Tree, list[Span] | None]]
) -> _Phrases:
    """As `_join`. The tokens of a hyphenated word stay flat in their phrase, as in a treebank."""
    spans: list[Span] = []
    confidences: list[float] = []
    labels: list[str] = []
    for (first, last), (tree, extents) in zip(sentences, parsed):
        nodes = tree.nodes() or [(PHRASE_LABEL, 0, 0)]  # whitespace alone has no words
        spans.append((first, last))
        for _, i, j in nodes[1:]:
            spans.append((extents[i][0], extents[j - 1][1]) if extents else (first + i, first + j))
        labels += [label for label, _, _ in nodes]
        confidences += tree.label_confidences or [1.0] * len(nodes)
    return spans, confidences, labels
