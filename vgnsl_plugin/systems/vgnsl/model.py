"""VG-NSL (Shi, Mao, Gimpel and Livescu 2019)."""

import logging
from functools import partial
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.files import InputError
from vgnsl_plugin.systems.vgnsl.agreement import parser_agrees, step_agrees
from vgnsl_plugin.systems.vgnsl.bottleneck import BottleneckParser
from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser, MlpParser
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.parser import MARKERS, VgnslParser
from vgnsl_plugin.systems.vgnsl.reinforce import Merges, Reinforce
from vgnsl_plugin.systems.vgnsl.steps import compiled_step, readable_step
from vgnsl_plugin.systems.vgnsl.torch_parser import TorchVgnslParser, describe_scorer
from vgnsl_plugin.systems.vgnsl.word_concreteness import sample_negatives, word_concreteness
from vgnsl_plugin.text.words import FIRST_WORD, PADDING
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.head_direction import HEAD_DIRECTIONS, choose_head_direction
from vgnsl_plugin.training.metrics import from_all_processes
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.settings import check_choice, check_positive, check_range
from vgnsl_plugin.trees.tree import Tree

logger = logging.getLogger(__name__)

_NEGATIVES = 128
_LOGGED = "matching_loss", "policy_loss", "reward", "policy_entropy"


@Model.register("vgnsl")
class Vgnsl(TreeModel):
    """An easy-first `parser`, a VSE `matcher` and a `reinforce` trainer, each replaceable.

    The other arguments default to the paper's values, and training_configs/vgnsl.libsonnet explains
    each. One that a part's constructor also has, such as `margin`, is passed on to that part.
    """

    uses_images = True
    selection_metric = "+image_to_text_r1"
    steps_needed = 20_000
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
        head_direction: str = "initial",
        parser: Lazy[EasyFirstParser] = Lazy(EasyFirstParser),  # noqa: B008
        matcher: Lazy[Matcher] = Lazy(Matcher),  # noqa: B008
        reinforce: Lazy[Reinforce] = Lazy(Reinforce),  # noqa: B008
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_range(1, embedding_dim=embedding_dim, hidden_dim=hidden_dim)
        check_range(0, margin=margin, head_initial_weight=head_initial_weight)
        check_choice(("constituents", "root"), caption_vector=caption_vector)
        check_choice(("float32", "bfloat16", "auto"), precision=precision)
        check_choice(HEAD_DIRECTIONS, head_direction=head_direction)
        check_positive(embedding_deviation=embedding_deviation, word_vector_dim=word_vector_dim)
        frozen_dim = word_vector_dim if word_vectors else 0
        if frozen_dim >= embedding_dim:
            raise ConfigurationError("embedding_dim must be larger than word_vector_dim")
        self._centre_features = centre_features
        self._word_vectors, self._word_vector_encoding = word_vectors, word_vector_encoding
        self._caption_vector = caption_vector
        self.embedding = WordEmbedding(
            self.words.size + MARKERS, embedding_dim, embedding_deviation, frozen_dim
        )
        make_parser = partial(parser.construct, hidden_dim=hidden_dim)
        make_matcher = partial(
            matcher.construct,
            feature_width=self.feature_width,
            normalise_features=normalise_features,
            objective=objective,
            margin=margin,
            vocabulary_size=self.words.size + MARKERS,
        )
        self.easy_first = make_parser(embedding_dim=embedding_dim)
        self.matcher = make_matcher(embedding_dim=embedding_dim)
        self.reinforce = reinforce.construct(head_initial_weight=head_initial_weight)
        self.word_tables = ("embedding.weight", "embedding.frozen", "concreteness")
        self.word_tables += tuple(f"matcher.{name}" for name in self.matcher.word_tables)

        tried = self.easy_first, self.matcher, embedding_dim
        if embedding_dim == 1:  # there unit vectors cancel exactly, and rounding decides a trial
            tried = make_parser(embedding_dim=8), make_matcher(embedding_dim=8), 8
            logger.warning(
                "embedding_dim 1 shrinks the image space too, where a unit vector is then ±1 and "
                "can't learn. training_configs/kojima.jsonnet shrinks only what the parser sees."
            )
        is_papers = parser_agrees(tried[0], tried[2])
        self._scorer = None if is_papers else describe_scorer(self.easy_first)
        wanted = compiled and self.matcher.objective == "released" and not self.matcher.uses_regions
        fits = is_papers or isinstance(self.easy_first, BottleneckParser)
        self.compiled = wanted and fits and step_agrees(*tried)
        if wanted and not self.compiled:
            logger.warning(
                f"The {'matcher' if fits else 'parser'} differs from the paper's, so it "
                "trains in plain torch, which is far slower on a CPU than the compiled kernels."
            )
        if precision == "auto":
            precision = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
        self._dtype = getattr(torch, precision)
        self.register_buffer("concreteness", torch.full((self.words.size,), torch.nan))
        self.register_buffer("negative_images", torch.zeros(_NEGATIVES, embedding_dim))
        self.register_buffer("negative_phrases", torch.zeros(_NEGATIVES, embedding_dim))
        # What "auto" chooses is kept with the weights, since evaluation's loss depends on it.
        is_final = torch.tensor(head_direction == "final")
        self.register_buffer("heads_are_final", is_final, persistent=head_direction == "auto")
        self._head_direction = head_direction
        if head_direction != "initial" and not self.reinforce.head_initial_weight:
            logger.warning("head_direction has no effect while model.head_initial_weight is 0.")
        self._loss_sums = np.zeros(len(_LOGGED) + 1)  # the last value counts the batches
        self._features: dict[str, Any] = {}

    @property
    def uses_regions(self) -> bool:  # type: ignore[override]
        return self.matcher.uses_regions

    def prepare(self, corpus: Corpus) -> None:
        assert corpus.features is not None
        if isinstance(self.easy_first, MlpParser):  # only in training, so stored models still load
            layers = self.easy_first.arguments.get("num_layers")
            check_range(1, **{"model.parser.num_layers": layers})
        if self._centre_features:
            rows = np.unique(corpus.image_rows)
            parts = np.array_split(rows, len(rows) // 1024 + 1)
            total = sum(corpus.features.take(part).sum(axis=0, dtype=np.float64) for part in parts)
            self.matcher.mean.copy_(torch.as_tensor(total / len(rows)))
        if self._word_vectors:
            self._freeze_vectors(self._word_vectors)
        if self._head_direction == "auto":
            self.heads_are_final.fill_(choose_head_direction(corpus.captions) == "final")
        self.matcher.prepare(corpus)

    def _regions(self, batch: Batch) -> torch.Tensor:
        """The features of the batch's images before pooling, (batch, regions, width)."""
        assert batch.images is not None
        if (corpus := batch.captions[0].corpus) is None:  # instances made by hand have one region
            return batch.images[:, None]
        # Under AllenNLP's own loaders, `corpus` is a partial that reads its files at each call.
        files = repr(getattr(corpus, "args", None))
        if not hasattr(corpus, "args") or files not in self._features:
            self._features[files] = corpus().features
        rows = np.array([caption.image_row for caption in batch.captions])
        return torch.from_numpy(self._features[files].take_regions(rows)).to(batch.images.device)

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
        if not self.training:
            assert batch.images is not None
            # Keep at most 128 evenly spaced captions, so that few share an image.
            sample = slice(None, None, -(-len(batch.captions) // _NEGATIVES))
            batch = Batch(batch.word_ids[sample], batch.captions[sample], batch.images[sample], {})
        ids = self._with_markers(batch.word_ids)
        draws = torch.rand(ids.shape, device=ids.device) if self.training else None
        with torch.autocast("cpu", enabled=self._dtype == torch.bfloat16):
            images = self.matcher(
                self._regions(batch) if self.matcher.uses_regions else batch.images
            )
        arguments = self.easy_first, self.matcher, self.embedding, ids, images.float(), draws
        if self.compiled and ids.is_cpu:
            step = compiled_step(*arguments, self._dtype)
        else:
            step = readable_step(*arguments)
        _, concreteness, right, left = step.matching
        tokens = [caption.tokens for caption in batch.captions]
        direction = "final" if self.heads_are_final else "initial"
        merges = Merges(concreteness, left, right, step.positions, tokens, direction)
        rewards = self.reinforce.reward(merges).detach()
        policy_loss = self.reinforce.policy_loss(step.log_probabilities, rewards)
        if self.training:
            real = ids[:, 1:] != PADDING  # Shape: (batch, merges)
            # The mean surprisal of the sampled merges estimates the policy's entropy.
            losses = step.matching.loss / len(ids), policy_loss / len(ids)
            means = rewards[real].mean(), -step.log_probabilities[real].mean()
            self._loss_sums += [*(value.item() for value in (*losses, *means)), 1]
        return (step.matching.loss + policy_loss) / len(ids)

    def _with_markers(self, word_ids: torch.Tensor) -> torch.Tensor:
        words = word_ids.cpu().numpy()
        ids = np.full((len(words), words.shape[1] + 2), PADDING)
        ids[:, 0], ids[:, 1:-1] = self.words.size, words
        ids[np.arange(len(ids)), (ids != PADDING).sum(axis=1)] = self.words.size + 1
        return torch.from_numpy(ids).to(word_ids.device)

    def evaluate(self, batch: Batch) -> list[Tree]:
        sentences = [caption.tokens for caption in batch.captions]
        whole = None if batch.images is None else self._caption_vector
        trees, texts, _ = self.parser.parse_with_vectors(sentences, whole)
        if batch.images is not None:
            rows = [caption.image_row for caption in batch.captions]
            _, firsts, repeats = np.unique(rows, return_index=True, return_inverse=True)
            vectors = self.matcher(batch.images[firsts])[repeats]
            self.retrieval(torch.from_numpy(texts), vectors, rows)
        return trees

    def own_metrics(self, reset: bool) -> dict[str, float]:
        sums = self._loss_sums
        if reset:
            sums, self._loss_sums = np.sum(from_all_processes(sums), axis=0), np.zeros_like(sums)
        *totals, batches = sums.tolist()
        return {name: total / batches for name, total in zip(_LOGGED, totals) if batches}

    def finish(self, corpus: Corpus) -> None:
        images, phrases = sample_negatives(self.parser, corpus, _NEGATIVES)
        self.negative_images.copy_(torch.from_numpy(images))
        self.negative_phrases.copy_(torch.from_numpy(phrases))
        self.concreteness.copy_(torch.from_numpy(word_concreteness(self.build_parser(), corpus)))

    def build_parser(self) -> VgnslParser:
        scorer, matcher = self.easy_first, self.matcher
        names = "concreteness", "negative_images", "negative_phrases"
        tensors = {name: getattr(self, name) for name in names} | {"feature_mean": matcher.mean}
        # Calling state_dict() first applies any postponed Adam updates.
        trained = self.embedding.state_dict()["weight"]
        tensors["embedding"] = torch.cat([self.embedding.frozen, trained], dim=1)
        if self._scorer:
            tensors |= scorer.state_dict(prefix="scorer.")
        else:
            tensors["score_left"], tensors["score_right"] = scorer.hidden.weight.chunk(2, dim=1)
            tensors |= {"score_bias": scorer.hidden.bias, "score_output": scorer.output.weight[0]}
        arguments = self.words, _arrays(tensors), matcher.normalise_features, matcher.margin
        if self._scorer:
            parser: VgnslParser = TorchVgnslParser(*arguments, scorer=self._scorer).with_probe()
        else:
            parser = VgnslParser(*arguments)
        parser.grounding.follow(matcher.encode_array, _arrays(matcher.projection.state_dict()))
        return matcher.extend_parser(parser)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        """Older archives call the matcher `image_encoder`."""
        for key in [key for key in state if key.startswith(f"{prefix}image_encoder.")]:
            state[key.replace("image_encoder.", "matcher.", 1)] = state.pop(key)
        super()._load_from_state_dict(state, prefix, *args)


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
