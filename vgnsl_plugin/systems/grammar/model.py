"""The caption grammar: a small PCFG that learns from span bonuses. It is not part of the paper."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Dict, Optional

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.charts import MAX_LENGTH
from vgnsl_plugin.systems.grammar.bonuses import Evidence, SpanBonus, check_size, total_bonus
from vgnsl_plugin.systems.grammar.lexicon import LONGEST_ENDING, SHAPES, Lexicon, common_endings
from vgnsl_plugin.systems.grammar.parser import GrammarParser
from vgnsl_plugin.systems.grammar.pcfg import Pcfg, SimplePcfg, log_likelihood
from vgnsl_plugin.systems.grammar.spans import SpanTable
from vgnsl_plugin.systems.grammar.stages import Drafts, Guide
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import FIRST_WORD, UNKNOWN, normalise
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.head_direction import HEAD_DIRECTIONS, choose_head_direction
from vgnsl_plugin.training.metrics import Perplexity
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.settings import check_choice, check_range


@Model.register("grammar")
class Grammar(TreeModel):
    """Maximises log Σ_trees p(tree, caption) · exp(Σ_spans bonus). Parsing uses no bonus.

    `nonterminals`, `preterminals` and `embedding_dim` size the `pcfg`. Unknown words fall into at
    most `ending_classes` classes, by ending and with `word_shapes` by capitals and digits. A word
    seen n times is read as unknown with probability `word_dropout` / (`word_dropout` + n).
    The model learns from `bonuses`, or from the trees of `drafts` that learnt from them.
    `head_direction` "final" mirrors the bonuses and the guide; the PCFG itself favours no side.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        nonterminals: int = 64,
        preterminals: int = 96,
        embedding_dim: int = 128,
        ending_classes: int = 128,
        word_dropout: float = 1.0,
        bonuses: Optional[Dict[str, SpanBonus]] = None,
        guide: Optional[Guide] = None,
        drafts: Optional[Drafts] = None,
        pcfg: Optional[Lazy[Pcfg]] = None,
        word_shapes: bool = False,
        head_direction: str = "initial",
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_choice(HEAD_DIRECTIONS, head_direction=head_direction)
        check_range(0, ending_classes=ending_classes, word_dropout=word_dropout)
        self._settings = nonterminals, preterminals, embedding_dim, ending_classes, word_dropout
        self._word_dropout, self._head_direction = word_dropout, head_direction
        self._shapes = list(SHAPES[: ending_classes * word_shapes])
        self._bonuses, self._guide, self._drafts = bonuses, guide, drafts
        self._pcfg_config = pcfg or Lazy(SimplePcfg)
        sizes = {"nonterminals": nonterminals, "preterminals": preterminals, "dim": embedding_dim}
        check_range(1, nonterminals=nonterminals, preterminals=preterminals)
        check_range(1, embedding_dim=embedding_dim)
        self.pcfg = self._pcfg_config.construct(words=self.words.size + ending_classes, **sizes)
        if self.pcfg.word_tables is not None:
            self.word_tables = ("concreteness", *(f"pcfg.{n}" for n in self.pcfg.word_tables))
        # As code points plus 1, padded with 0, so that they are saved with the weights.
        self.register_buffer("endings", torch.zeros(ending_classes, LONGEST_ENDING).long())
        self.register_buffer("concreteness", torch.full((self.words.size,), torch.nan))
        self._drop_rates: Optional[np.ndarray] = None
        self._span_bonuses: Optional[np.ndarray] = None
        self._lacks_partners = False
        self._perplexity = Perplexity()

    def prepare(self, corpus: Corpus) -> None:
        """Train the guide and the drafts, and compute every training span's bonus."""
        self._index(corpus)
        direction = self._head_direction
        if direction == "auto":
            direction = choose_head_direction(corpus.captions)
        self._table.mirrored = direction == "final"
        evidence, folder = Evidence(corpus, self._table, self.language), self.serialization_dir
        if self._guide is not None:
            evidence.guide = guide = self._guide.obtain(self.vocab, evidence, folder)
            values = np.array([guide.concreteness(word) for word in self.words.words], float)
            self.concreteness[FIRST_WORD:] = torch.from_numpy(values)
        self._span_bonuses = total_bonus(self._bonuses, evidence)
        check_size(self._span_bonuses, self._table, "model.bonuses")
        self._lacks_partners = evidence.lacks_partners
        if self._drafts is not None and self._drafts.total:
            options = {"pcfg": self._pcfg_config, "word_shapes": bool(self._shapes)}
            build = partial(Grammar, self.vocab, *self._settings, **options)
            taught = self._drafts.teach(build, self.batch_extras, evidence, folder)
            check_size(taught, self._table, "model.drafts.weight")
            self._span_bonuses = taught

    def _index(self, corpus: Corpus) -> None:
        """Choose the classes of unknown words, and lay out the corpus's spans."""
        if not self.endings.any():  # a trained model keeps its own
            written = {token for tokens in corpus.captions for token in tokens}
            rare = {normalise(token) for token in written if not self.words.knows(token)}
            endings = common_endings(rare, len(self.endings) - len(self._shapes))
            for row, ending in enumerate(self._shapes + endings):
                self.endings[row, : len(ending)] = torch.tensor([ord(c) + 1 for c in ending])
            self.forget_parser()
        lexicon, count = self.lexicon, self.words.size + len(self.endings)
        ids, offsets = lexicon.encode(corpus.captions)
        lengths = _trained_lengths(corpus.captions)
        if not lengths.any():
            raise InputError(corpus.source, f"has no caption of 2 to {MAX_LENGTH} words")
        self._table = SpanTable(ids, offsets[:-1], lengths, count)
        self._classes = np.arange(count)
        self._classes[FIRST_WORD : lexicon.size] = list(map(lexicon.class_of, lexicon.words))
        counts = np.bincount(ids, minlength=count).clip(min=1)
        self._drop_rates = self._word_dropout / (self._word_dropout + counts)

    @cached_property
    def lexicon(self) -> Lexicon:
        """The word list, with the classes of unknown words."""
        endings = ["".join(chr(code - 1) for code in row if code) for row in self.endings.tolist()]
        return Lexicon(self.words.words, [ending for ending in endings if ending])

    def forget_parser(self) -> None:
        super().forget_parser()
        self.__dict__.pop("lexicon", None)

    def unknown_id(self, word: str) -> int:
        return self.lexicon.class_of(word)

    def batch_extras(self, indices: np.ndarray) -> dict[str, Any]:
        assert self._span_bonuses is not None
        return {"span_bonuses": self._span_bonuses[self._table.cells_of(indices)]}

    def loss(self, batch: Batch) -> torch.Tensor:
        """The mean negative log-likelihood. Any `span_bonuses` are the captions' charts."""
        sentences = [caption.tokens for caption in batch.captions]
        lengths, padded = _trained_lengths(sentences), batch.word_ids.cpu().numpy().copy()
        for row, column in np.argwhere(padded == UNKNOWN).tolist():
            padded[row, column] = self.lexicon[sentences[row][column]]
        ids = padded[np.arange(padded.shape[1]) < lengths[:, None]]
        if self.training and self._drop_rates is not None:
            dropped = torch.rand(len(ids)).numpy() < self._drop_rates[ids]
            ids = np.where(dropped, self._classes[ids], ids)
        words, rows = np.unique(ids, return_inverse=True)
        tables = self.pcfg(torch.from_numpy(words).to(batch.word_ids.device))
        bonuses = batch.extras.get("span_bonuses", np.empty(0, np.float32))
        total, _ = log_likelihood(tables, rows, lengths[lengths > 0], bonuses)
        if not self.training:
            self._perplexity(-total.item(), len(ids))
        return -total / len(sentences)

    def own_metrics(self, reset: bool) -> dict[str, float]:
        return {} if self.training else self._perplexity.get_metric(reset)

    def collapse_cause(self) -> str:
        if self._lacks_partners:
            return (
                "Its captions have no images, and so no partners for the overlap bonus: train "
                "training_configs/grammar_text.jsonnet, or grammar_prose.jsonnet for other text."
            )
        return "A trivial guide or an edge bonus may outweigh the rest, or the corpus be too small."

    def build_parser(self) -> GrammarParser:
        lexicon = self.lexicon
        with torch.no_grad():
            ids = torch.arange(lexicon.size + len(lexicon.endings), device=self.endings.device)
            tables = self.pcfg(ids)
        arrays = {
            "log_rules": tables.rules.log(),
            "log_root": tables.root.log(),
            "log_word_maps": tables.word_maps.log(),
            "concreteness": self.concreteness.clone(),
        }
        return GrammarParser(lexicon, {name: a.cpu().numpy() for name, a in arrays.items()})


def _trained_lengths(sentences: Sequence[Sequence[str]]) -> np.ndarray:
    """Lengths without final punctuation; 0 for a sentence that has no probability under a PCFG."""
    lengths = np.fromiter(map(body_length, sentences), np.int64, len(sentences))
    return np.where((lengths < 2) | (lengths > MAX_LENGTH), 0, lengths)
