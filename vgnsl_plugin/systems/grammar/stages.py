"""The guide and the drafts: models that a grammar's run trains before its own first epoch.

Each is kept as a stored parser in the run's `stages/`, from which `--recover` loads it.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Dict, List, Optional, Union

import numpy as np
import torch
from allennlp.common import FromParams, Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training import GradientDescentTrainer
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from allennlp.training.optimizers import Optimizer

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.charts import best_trees, mark_spans
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.parsers.storage import ARRAYS_FILE, save_parser
from vgnsl_plugin.systems.grammar.bonuses import Evidence, SpanBonus, total_bonus
from vgnsl_plugin.training.data.loader import CaptionLoader, Extras, WithExtras
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.settings import check_range
from vgnsl_plugin.training.trainer.callback import finish_model

logger = logging.getLogger(__name__)

_PLAIN = {"enable_default_callbacks": False, "run_confidence_checks": False}


@dataclass
class Training(FromParams):
    """A short run of AllenNLP's trainer without validation, which keeps its last epoch.

    On a small corpus, epochs are added to `num_epochs` until there are `min_steps` steps.
    """

    num_epochs: int
    batch_size: int
    optimizer: Lazy[Optimizer]
    learning_rate_scheduler: Optional[Lazy[LearningRateScheduler]] = None
    min_length: int = 1
    max_length: Optional[int] = None
    grad_norm: Union[float, bool] = False
    min_steps: int = 0

    def __post_init__(self) -> None:
        check_range(1, num_epochs=self.num_epochs, batch_size=self.batch_size)

    def run(
        self,
        stage: int,
        build: Callable[[], TreeModel],
        corpus: Corpus,
        folder: Optional[str],
        extras: Optional[Extras] = None,
    ) -> Parser:
        """Train the model that `build` makes: stage 0 is the guide, and the others are drafts.

        It runs on the CPU, and gives the same parser in every process of a distributed run.
        """
        name = f"draft{stage}" if stage else "guide"
        cache = Path(folder, "stages", name) if folder else None
        if cache and (cache / ARRAYS_FILE).exists():
            logger.info(f"Reusing {cache}")
            return load_parser(cache)
        logger.info(f"Training the stage {name!r}")
        seed = np.random.SeedSequence((torch.initial_seed(), stage), spawn_key=(1,))
        with torch.random.fork_rng(devices=[]), TemporaryDirectory() as scratch:
            torch.manual_seed(int(seed.generate_state(1)[0]))
            model = build()
            model.start_training(corpus)
            options: dict[str, Any] = (
                vars(self) | _PLAIN | {"cuda_device": -1, "checkpointer": None}
            )
            batching = {key: options.pop(key) for key in ("batch_size", "min_length", "max_length")}
            loader = CaptionLoader(corpus, model.language, shuffle=True, sharded=False, **batching)
            needed = -(-options.pop("min_steps") // len(loader))
            options["num_epochs"] = max(self.num_epochs, needed)
            loader.with_images = model.uses_images
            loader.index_with(model.vocab)
            trainer = GradientDescentTrainer.from_partial_objects(model, scratch, loader, **options)
            trainer.data_loader = WithExtras(loader, extras or model.batch_extras)
            trainer.train()
            finish_model(model, corpus)
        if cache:
            save_parser(model.parser, cache)
        return model.parser


@dataclass
class Guide(FromParams):
    """The parser behind the `guide` bonus and the word concreteness.

    It is `archive` (a path or a bundled model's name) if that is given, and else `model`, trained.
    """

    archive: Optional[str] = None
    model: Optional[Lazy[Model]] = None
    training: Optional[Training] = None

    def obtain(self, vocab: Vocabulary, evidence: Evidence, folder: Optional[str]) -> Parser:
        """Load the guide, or train it with the grammar's head direction."""
        if self.archive is not None:
            return _load(self.archive, evidence.language)
        model, training = self.model, self.training
        if model is None or training is None:
            raise ConfigurationError("model.guide needs an archive, or a model and its training.")
        direction = "final" if evidence.table.mirrored else "initial"
        try:
            build = partial(model.construct, vocab=vocab, head_direction=direction)
            return training.run(0, build, evidence.corpus, folder)
        except ConfigurationError as error:
            raise ConfigurationError(f"model.guide: {error}") from None


@dataclass
class Drafts(FromParams):
    """Several grammars learn from the bonuses. Their revised consensus then teaches the final one.

    One grammar alone settles on one of a few analyses, by the luck of its seed. `archives` are
    trained models, which count as further drafts.
    """

    count: int
    training: Training
    weight: float
    revisions: Optional[Dict[str, SpanBonus]] = None
    archives: Union[str, List[str], None] = None

    def __post_init__(self) -> None:
        check_range(0, count=self.count)
        self._archives = [self.archives] if isinstance(self.archives, str) else self.archives or []
        self.total = self.count + len(self._archives)

    def teach(
        self,
        build: Callable[[], TreeModel],
        bonuses: Extras,
        evidence: Evidence,
        folder: Optional[str],
    ) -> np.ndarray:
        """The final grammar's bonuses: `weight` for each span of the consensus trees."""
        table = evidence.table
        mean = table.zeros()
        for archive in self._archives:
            mean += evidence.opinion_of(_load(archive, evidence.language)) / self.total
        for number in range(1, self.count + 1):
            draft = self.training.run(number, build, evidence.corpus, folder, bonuses)
            mean += evidence.opinion_of(draft) / self.total
        evidence.drafts = mean
        spans, _ = best_trees(mean + total_bonus(self.revisions, evidence), table.lengths)
        counts = np.maximum(table.lengths - 1, 0)
        return np.float32(self.weight) * mark_spans(spans, counts, table.lengths)


def _load(archive: str, language: str) -> Parser:
    parser = load_parser(archive)
    if parser.language not in (None, language):
        logger.warning(f"{archive} is for {parser.language!r}, but the corpus is {language!r}")
    return parser
