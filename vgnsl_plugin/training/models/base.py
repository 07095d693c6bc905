"""The base of every system's AllenNLP model."""

import inspect
import logging
from typing import Any, ClassVar, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.common.from_params import infer_constructor_params
from allennlp.data import Vocabulary
from allennlp.models import Model
from overrides import overrides

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.text.words import UNKNOWN
from vgnsl_plugin.training.data.fields import FEATURE_WIDTH, LANGUAGE, Batch, CaptionMetadata
from vgnsl_plugin.training.data.vocabulary import recorded, word_list_of
from vgnsl_plugin.training.metrics import ConstituencyF1, Retrieval
from vgnsl_plugin.trees.notation import to_json
from vgnsl_plugin.trees.tree import Tree

logger = logging.getLogger(__name__)


class TreeModel(Model):
    """A subclass supplies `loss` and `build_parser`; evaluation and prediction use that parser.

    The same parser is stored, so AllenNLP's commands, `vgnsl parse` and spaCy give the same trees.
    """

    default_predictor = "vgnsl_parser"

    uses_images: ClassVar[bool] = False
    """Whether batches need `images`."""

    uses_regions: ClassVar[bool] = False
    """Whether it reads an image's regions, where the features have them, and not their mean."""

    selection_metric: ClassVar[Optional[str]] = None
    """The validation metric that chooses the checkpoint, signed as in "-perplexity".

    Without one, or where the data doesn't yield it, the last epoch is kept.
    """

    steps_needed: ClassVar[int] = 0
    """How many steps its published results took. A far shorter run gets a warning."""

    word_tables: Optional[tuple[str, ...]] = None
    """The tensors that are indexed by word id, which grow when the vocabulary is extended.

    With None, the words that it gains are read as unknown.
    """

    guided_config: Optional[str] = None
    """The config that adds our guide, if this model has one and trains without it."""

    _has_loss = True

    def __init__(self, vocab: Vocabulary, **kwargs: Any) -> None:
        if unknown := set(kwargs) - set(inherited := inspect.signature(Model.__init__).parameters):
            keys = ", ".join(
                sorted(set(infer_constructor_params(type(self))) - {*inherited, "kwargs"})
            )
            name = type(self).__name__
            raise ConfigurationError(f"model.{min(unknown)} is not a key of {name}. It has: {keys}")
        super().__init__(vocab, **kwargs)
        self.words = word_list_of(vocab)
        self.language = recorded(vocab, LANGUAGE) or "en"
        self.epoch: Optional[int] = None  # set while a trainer runs
        self.batches_trained = 0  # checkpoints keep it, so it holds across --recover
        self.retrieval = Retrieval()
        self._f1 = {"": ConstituencyF1("vgnsl"), "pcfg_": ConstituencyF1("pcfg", labels=[])}
        self._parser: Optional[Parser] = None
        self._is_prepared = self._prepared_itself = False

    @property
    def feature_width(self) -> int:
        """The number of features of a training image."""
        width = recorded(self.vocab, FEATURE_WIDTH)
        if width is None:
            raise ConfigurationError(
                f"{type(self).__name__} learns from images, but train_data_path has no image "
                "features. Put X_ims.npy beside X_caps.txt, or name the file: "
                '{"captions": "...", "features": "..."}. For captions without images, train '
                "training_configs/grammar_text.jsonnet"
            )
        return int(width)

    def check_feature_width(self, width: int, source: str) -> None:
        """Refuse features from `source` that are not as wide as those of training."""
        if width != self.feature_width:
            cause = f"its features are {width} wide, but the model's are {self.feature_width}"
            raise InputError(source, cause)

    def start_training(self, corpus: Corpus) -> None:
        """Call `prepare`, and note that it has run."""
        regions = getattr(corpus.features, "regions", 1)
        if self.uses_images and not self.uses_regions and regions > 1:
            logger.warning(
                f"{corpus.source}: this model takes one vector an image, so it gets the mean of "
                f"each image's {regions} regions. training_configs/vgnsl_regions.jsonnet uses all."
            )
        self.prepare(corpus)
        self.forget_parser()
        self._is_prepared = True

    def prepare(self, corpus: Corpus) -> None:
        """Fill buffers from the training corpus. Runs before training, and again on --recover."""

    def finish(self, corpus: Corpus) -> None:
        """Fill buffers that depend on the chosen weights. Runs once training has ended."""

    def in_first(self, batches: int) -> bool:
        """Whether the model is training on one of the first epoch's first `batches` batches."""
        return self.training and self.epoch == 0 and self.batches_trained < batches

    def batch_extras(self, indices: np.ndarray) -> dict[str, Any]:
        """Further arguments of `forward` for these captions of the training corpus."""
        return {}

    def loss(self, batch: Batch) -> torch.Tensor:
        """The scalar to minimise."""
        raise NotImplementedError

    def validation_loss(self, batch: Batch) -> Optional[torch.Tensor]:
        """The loss in evaluation mode, or None if the batch can't give one."""
        lacks_images = self.uses_images and batch.images is None
        return None if lacks_images or not self._has_loss else self.loss(batch)

    def build_parser(self) -> Parser:
        """A parser with the current weights."""
        raise NotImplementedError

    def evaluate(self, batch: Batch) -> list[Tree]:
        """The batch's trees. Override to update `retrieval` or other metrics as well."""
        return self.parser.parse([caption.tokens for caption in batch.captions])

    def own_metrics(self, reset: bool) -> dict[str, float]:
        """Further metrics, as Python floats."""
        return {}

    def collapse_cause(self) -> str:
        """What the warning says if training ends in trivial trees."""
        if self.guided_config:
            return f"Try another seed, or training_configs/{self.guided_config}.jsonnet."
        return "It may have had too little data or too few steps, or too high a learning rate."

    @property
    def parser(self) -> Parser:
        """What `build_parser` gives, kept until the weights change."""
        if self._parser is None:
            self._parser = self.build_parser()
            self._parser.language = self.language
        return self._parser

    @overrides(check_signature=False)
    def forward(
        self,
        word_ids: torch.Tensor,
        captions: list[CaptionMetadata],
        images: Optional[torch.Tensor] = None,
        **extras: Any,
    ) -> dict[str, Any]:
        """`loss`, and in evaluation mode `trees`. Gold trees reach only the metrics."""
        if self.training and not self._is_prepared and captions[0].corpus:
            self.start_training(captions[0].corpus())  # `allennlp find-lr` runs no callback
            self._prepared_itself = True
        if self.training and self._prepared_itself:
            extras |= self.batch_extras(np.array([caption.index for caption in captions]))
        if self.uses_images and images is not None:
            self.check_feature_width(images.size(1), "the batch")
        known = word_ids.masked_fill(word_ids >= self.words.size, UNKNOWN)
        batch = Batch(known, captions, images, extras)
        if self.training:
            self._parser = None
            output = {"loss": self.loss(batch)}
            self.batches_trained += 1
            return output
        trees, loss = self.evaluate(batch), self.validation_loss(batch)
        if captions[0].gold is not None:
            for metric in self._f1.values():
                metric(trees, [caption.gold for caption in captions if caption.gold is not None])
        # A loader may sort the captions by length, and `vgnsl score` needs their order back.
        found = {"trees": trees, "indices": [caption.index for caption in captions]}
        return found | ({} if loss is None else {"loss": loss})

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        records = list(map(to_json, output_dict["trees"]))
        columns = {key: [record[key] for record in records] for key in records[0]}
        return columns | {"indices": output_dict["indices"]}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = self.own_metrics(reset)
        if self.training or not reset:
            return metrics
        metrics |= self.retrieval.get_metric(reset)
        for prefix, metric in self._f1.items():
            metrics |= {prefix + name: value for name, value in metric.get_metric(reset).items()}
        if self.epoch is not None:
            signed = self.selection_metric or " "
            sign = -1.0 if signed[0] == "-" else 1.0
            known = signed[1:] in metrics
            metrics["selection_score"] = sign * metrics[signed[1:]] if known else float(self.epoch)
        return metrics

    def unknown_id(self, word: str) -> int:
        """The id that stands for a word outside the word list."""
        return UNKNOWN

    def extend_embedder_vocab(self, embedding_sources_mapping: Any = None) -> None:
        """Give each new word of the vocabulary a copy of the rows that stood for it so far."""
        words, size = word_list_of(self.vocab), self.words.size
        if words.size == size:
            return
        if self.word_tables is None:
            logger.warning(f"This model reads the {words.size - size} new words as unknown.")
            return
        new = [self.unknown_id(word) for word in words.words[len(self.words.words) :]]
        for tensor in map(self.state_dict(keep_vars=True).get, self.word_tables):
            rows = tensor.data
            sources = torch.tensor([i if i < len(rows) else UNKNOWN for i in new]).to(rows.device)
            if rows.dim() == 1 and tensor.requires_grad:  # logits: the copies share a probability
                rows = rows - sources.bincount(minlength=len(rows)).log1p()
            tensor.data = torch.cat([rows[:size], rows[sources], rows[size:]])
        self.words = words
        self.forget_parser()

    def forget_parser(self) -> None:
        """Call after changing weights or buffers by other means than training."""
        self._parser = None

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self.forget_parser()
        super()._load_from_state_dict(*args, **kwargs)
