"""Registered metrics. In a distributed run, `get_metric(reset=True)` covers all processes."""

import math
from collections.abc import Sequence
from typing import Any, List, Optional, TypeVar

import numpy as np
import torch
from allennlp.common.util import is_distributed
from allennlp.training.metrics import Metric
from torch import Tensor

from vgnsl_plugin.evaluation.brackets import PAPER_LABELS, BracketScorer
from vgnsl_plugin.evaluation.retrieval import retrieval_scores
from vgnsl_plugin.trees.tree import Tree

T = TypeVar("T")


def from_all_processes(value: T) -> list[T]:
    """Each process's value, by rank. In a distributed run, every process must call it."""
    if not is_distributed():
        return [value]
    values: list[Any] = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(values, value)
    return values


@Metric.register("constituency_f1")
class ConstituencyF1(Metric):
    """Unlabelled bracket scores in percent, with the recall of each of `labels` that occurs."""

    supports_distributed = True

    def __init__(self, convention: str = "vgnsl", labels: Optional[List[str]] = None) -> None:
        self._labels = PAPER_LABELS if labels is None else labels
        self._scorer = BracketScorer(convention)

    def __call__(self, predictions: Sequence[Tree], gold_labels: Sequence[Tree]) -> None:
        for gold, predicted in zip(gold_labels, predictions, strict=True):
            self._scorer.add(gold, predicted)

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        """Empty if no gold tree has been seen."""
        scorer = self._scorer
        if reset:
            self.reset()
            scorer, *others = from_all_processes(scorer)
            for other in others:
                scorer.merge(other)
        if not scorer.sentences:
            return {}
        scores = scorer.scores()
        metrics = {name: scores[name] for name in ("f1", "precision", "recall", "sentence_f1")}
        for name in ("recall", "corpus_recall"):
            by_label = scores[f"{name}_by_label"]
            metrics |= {f"{name}_{k}": by_label[k] for k in self._labels if k in by_label}
        return metrics

    def reset(self) -> None:
        self._scorer = BracketScorer(self._scorer.convention)


class Perplexity:
    """exp of the mean surprisal. Call it with a batch's summed surprisal in nats, and its count."""

    def __init__(self) -> None:
        self._sums = np.zeros(2)

    def __call__(self, surprisal: float, predictions: int) -> None:
        self._sums += (surprisal, predictions)

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        sums = self._sums
        if reset:
            sums, self._sums = np.sum(from_all_processes(sums), axis=0), np.zeros(2)
        # Capped, so that a run that diverges reports it and doesn't overflow.
        return {"perplexity": math.exp(min(sums[0] / sums[1], 700))} if sums[1] else {}


@Metric.register("retrieval")
class Retrieval(Metric):
    """R@1, 5 and 10 and the median rank, from images to captions and back."""

    supports_distributed = True

    def __init__(self) -> None:
        self.reset()

    def __call__(self, captions: Tensor, images: Tensor, image_ids: Sequence[int]) -> None:
        """Unit vectors, both (batch, dim). Captions with equal ids share an image."""
        self._captions.append(captions.detach().cpu().numpy())
        self._image_ids.extend(image_ids)
        self._images.update(zip(image_ids, images.detach().cpu().numpy()))

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        """Empty if no pair has been seen. Ranks everything, so don't call it for each batch."""
        parts = [(self._captions, self._image_ids, self._images)]
        if reset:
            self.reset()
            parts = from_all_processes(parts[0])
        images = {image_id: vector for part in parts for image_id, vector in part[2].items()}
        if not images:
            return {}
        ids, image_of = np.unique([i for part in parts for i in part[1]], return_inverse=True)
        captions = np.concatenate([batch for part in parts for batch in part[0]])
        return retrieval_scores(captions, np.stack([images[i] for i in ids]), image_of)

    def reset(self) -> None:
        self._captions: list[np.ndarray] = []
        self._image_ids: list[int] = []
        self._images: dict[int, np.ndarray] = {}
