"""VG-NSL (Shi, Mao, Gimpel and Livescu 2019)."""

import json
import logging
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.files import InputError
from vgnsl_plugin.systems.vgnsl.compiled_images import Projected, has_hooks
from vgnsl_plugin.systems.vgnsl.compiled_step import CompiledStep
from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser, MlpParser
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.parser import MARKERS, VgnslParser
from vgnsl_plugin.systems.vgnsl.reinforce import Reinforce, Step
from vgnsl_plugin.systems.vgnsl.torch_parser import TorchVgnslParser
from vgnsl_plugin.systems.vgnsl.word_concreteness import sample_negatives, word_concreteness
from vgnsl_plugin.text.words import FIRST_WORD, PADDING
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.metrics import from_all_processes
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.settings import check_range
from vgnsl_plugin.training.threads import serial_blas
from vgnsl_plugin.trees.tree import Tree

logger = logging.getLogger(__name__)

_NEGATIVES = 128


@Model.register("vgnsl")
class Vgnsl(TreeModel):
    """An easy-first `parser`, a VSE `matcher` and a `reinforce` trainer, each replaceable.

    A part gets those of the flat arguments that its constructor names. Their defaults are the
    paper's, and training_configs/vgnsl.libsonnet explains each.
    """

    uses_images = True
    selection_metric = "+image_to_text_r1"
    steps_needed = 20_000
    word_tables = ("embedding.weight", "embedding.frozen", "concreteness")
    parser: VgnslParser

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int = 512,
        hidden_dim: int = 128,
        margin: float = 0.2,
        head_initial_weight: float = 0.0,
        objective: str = "released",
        embedding_deviation: float = 1.0,
        normalise_features: bool = True,
        centre_features: bool = False,
        word_vectors: Optional[str] = None,
        word_vector_dim: int = 300,
        caption_vector: str = "constituents",
        compiled: bool = True,
        precision: str = "float32",
        word_vector_encoding: Optional[str] = None,
        parser: Lazy[EasyFirstParser] = Lazy(EasyFirstParser),  # noqa: B008
        matcher: Lazy[Matcher] = Lazy(Matcher),  # noqa: B008
        reinforce: Lazy[Reinforce] = Lazy(Reinforce),  # noqa: B008
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_range(1, embedding_dim=embedding_dim, hidden_dim=hidden_dim)
        check_range(0, margin=margin, head_initial_weight=head_initial_weight)
        if caption_vector not in ("constituents", "root"):
            raise ConfigurationError("caption_vector is 'constituents' or 'root'")
        if precision not in ("float32", "bfloat16", "auto"):
            raise ConfigurationError("precision is 'float32', 'bfloat16' or 'auto'")
        frozen_dim = word_vector_dim if word_vectors else 0
        if frozen_dim >= embedding_dim:
            raise ConfigurationError("embedding_dim must be larger than word_vector_dim")
        self._centre_features = centre_features
        self._word_vectors, self._word_vector_encoding = word_vectors, word_vector_encoding
        self._caption_vector = caption_vector
        self.embedding = WordEmbedding(
            self.words.size + MARKERS, embedding_dim, embedding_deviation, frozen_dim
        )
        # These attributes' names are those of the weights in released archives.
        self.easy_first = parser.construct(embedding_dim=embedding_dim, hidden_dim=hidden_dim)
        self.image_encoder = matcher.construct(
            feature_width=self.feature_width,
            embedding_dim=embedding_dim,
            normalise_features=normalise_features,
            objective=objective,
            margin=margin,
        )
        self.reinforce = reinforce.construct(head_initial_weight=head_initial_weight)
        self._scorer = _describe_scorer(self.easy_first)
        kernels_fit = type(self.reinforce) is Reinforce and not self._scorer
        kernels_fit &= type(self.image_encoder).match is Matcher.match
        parts = self.embedding, self.easy_first, self.image_encoder, self.reinforce
        self._bfloat16 = precision == "bfloat16" or (precision == "auto" and _has_bfloat16())
        dtype = torch.bfloat16 if self._bfloat16 else torch.float32
        self._compiled_step = CompiledStep(*parts, dtype) if compiled and kernels_fit else None
        self.register_buffer("concreteness", torch.full((self.words.size,), torch.nan))
        self.register_buffer("negative_images", torch.zeros(_NEGATIVES, embedding_dim))
        self.register_buffer("negative_phrases", torch.zeros(_NEGATIVES, embedding_dim))
        self._loss_sums = 0.0, 0.0, 0  # matching, policy, batches

    def prepare(self, corpus: Corpus) -> None:
        assert corpus.features is not None
        if self._centre_features:
            rows = np.unique(corpus.image_rows)
            parts = np.array_split(rows, len(rows) // 1024 + 1)
            total = sum(corpus.features.take(part).sum(axis=0, dtype=np.float64) for part in parts)
            self.image_encoder.mean.copy_(torch.as_tensor(total / len(rows)))
        if self._word_vectors:
            self._freeze_vectors(self._word_vectors)

    def _freeze_vectors(self, path: str) -> None:
        from vgnsl_plugin.corpora.vectors import read_vectors

        vectors = read_vectors(path, set(self.words.words), self._word_vector_encoding)
        frozen = self.embedding.frozen
        if not vectors:
            raise InputError(path, "has a vector for none of the training words")
        for index, word in enumerate(self.words.words, FIRST_WORD):
            if word in vectors:
                if len(vectors[word]) != frozen.size(1):
                    cause = f"its vectors are {len(vectors[word])} wide, but word_vector_dim is"
                    raise InputError(path, f"{cause} {frozen.size(1)}")
                frozen[index] = torch.as_tensor(vectors[word])
        if missing := len(self.words.words) - len(vectors):
            logger.warning(f"{path} lacks {missing} of {len(self.words.words)} words; they get 0s")

    def loss(self, batch: Batch) -> torch.Tensor:
        """Matching plus policy loss: of sampled trees in training, of greedy ones otherwise."""
        ids = self._with_markers(batch.word_ids)
        if not self.training and batch.images is not None:
            # A sample as large as the paper's batch. Striding parts the captions of one image.
            sample = slice(None, None, -(-len(ids) // _NEGATIVES))
            return self.step(ids[sample], self.image_encoder(batch.images[sample]), None).loss
        draws = torch.rand(ids.shape, device=ids.device)
        step = self._training_step(ids, batch.images, draws)
        matching, policy, batches = self._loss_sums
        matching, policy = matching + step.matching_loss.item(), policy + step.policy_loss.item()
        self._loss_sums = matching, policy, batches + 1
        return step.loss

    def _with_markers(self, word_ids: torch.Tensor) -> torch.Tensor:
        words = word_ids.cpu().numpy()
        ids = np.full((len(words), words.shape[1] + 2), PADDING)
        ids[:, 0], ids[:, 1:-1] = self.words.size, words
        ids[np.arange(len(ids)), (ids != PADDING).sum(axis=1)] = self.words.size + 1
        return torch.from_numpy(ids).to(word_ids.device)

    def _training_step(self, ids: torch.Tensor, features: Any, draws: torch.Tensor) -> Step:
        plain = type(self) is Vgnsl and type(self.image_encoder) is Matcher
        compiled = self._compiled_step_for(ids)
        if compiled and plain and Projected.takes(self.image_encoder, features):
            return compiled(ids, Projected(self.image_encoder, features), draws)
        with torch.autocast("cpu", torch.bfloat16, self._bfloat16):
            images = self.image_encoder(features)
        return self.step(ids, images, draws)

    def _compiled_step_for(self, ids: torch.Tensor) -> CompiledStep | None:
        fits = ids.device.type == "cpu" and not has_hooks(self.embedding)
        return self._compiled_step if fits else None

    def step(self, ids: torch.Tensor, images: torch.Tensor, draws: torch.Tensor | None) -> Step:
        """Parse, match and reward. `ids` are (batch, tokens), with markers and padding."""
        if compiled := self._compiled_step_for(ids):
            return compiled(ids, images, draws)
        lengths = (ids != PADDING).sum(dim=1)
        derivation = self.easy_first(self.embedding(ids), lengths, draws)
        return self.reinforce(derivation, self.image_encoder.match(derivation, lengths, images))

    def evaluate(self, batch: Batch) -> list[Tree]:
        sentences = [caption.tokens for caption in batch.captions]
        whole = None if batch.images is None else self._caption_vector
        trees, texts, _ = self.parser.parse_with_vectors(sentences, whole)
        if batch.images is not None:
            rows = [caption.image_row for caption in batch.captions]
            _, firsts, repeats = np.unique(rows, return_index=True, return_inverse=True)
            vectors = self.image_encoder(batch.images[firsts])[repeats]
            self.retrieval(torch.from_numpy(texts), vectors, rows)
        return trees

    def own_metrics(self, reset: bool) -> dict[str, float]:
        sums = self._loss_sums
        if reset:
            sums, self._loss_sums = np.sum(from_all_processes(sums), axis=0).tolist(), (0.0, 0.0, 0)
        matching, policy, batches = sums
        if not batches:
            return {}
        return {"matching_loss": matching / batches, "policy_loss": policy / batches}

    def finish(self, corpus: Corpus) -> None:
        images, phrases = sample_negatives(self.parser, corpus, _NEGATIVES)
        self.negative_images.copy_(torch.from_numpy(images))
        self.negative_phrases.copy_(torch.from_numpy(phrases))
        self.concreteness.copy_(torch.from_numpy(word_concreteness(self.build_parser(), corpus)))

    def build_parser(self) -> VgnslParser:
        scorer, matcher = self.easy_first, self.image_encoder
        tensors = dict(self.named_buffers(recurse=False))
        tensors |= {"embedding": self.embedding.table(), "feature_mean": matcher.mean}
        if self._scorer:
            tensors |= scorer.state_dict(prefix="scorer.")
        else:
            tensors["score_left"], tensors["score_right"] = scorer.hidden.weight.chunk(2, dim=1)
            tensors |= {"score_bias": scorer.hidden.bias, "score_output": scorer.output.weight[0]}
        if type(matcher) is Matcher:
            tensors |= matcher.projection.state_dict(prefix="image_")
        arrays = {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
        with serial_blas():
            parser = (TorchVgnslParser if self._scorer else VgnslParser)(
                self.words, arrays, matcher.normalise_features, matcher.margin, **self._scorer
            )
        if type(matcher) is not Matcher:
            parser.grounding.replaced = matcher.encode_array
        return parser


def _has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 natively, and this torch can tell."""
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def _describe_scorer(parser: EasyFirstParser) -> dict[str, Any]:
    """The settings from which a stored parser rebuilds its pair scorer; none for the paper's."""
    if type(parser) is MlpParser and not parser.deeper:
        return {}
    names = [
        n for n in EasyFirstParser.list_available() if EasyFirstParser.by_name(n) is type(parser)
    ]
    try:
        return {"scorer": {"type": names[0], "arguments": json.loads(json.dumps(parser.arguments))}}
    except (IndexError, TypeError):
        cause = "must be registered, and take only JSON values, so that it can be stored"
        raise ConfigurationError(f"model.parser {cause}") from None
