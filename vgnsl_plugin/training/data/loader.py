"""A data loader that cuts batches straight from the corpus's arrays."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import is_distributed
from allennlp.data import DataLoader, DatasetReader, Instance, Vocabulary

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.files import InputError
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.training.data.fields import CaptionMetadata, WordsField
from vgnsl_plugin.training.data.vocabulary import word_list_of
from vgnsl_plugin.training.settings import check_range

logger = logging.getLogger(__name__)

Extras = Callable[[np.ndarray], dict[str, Any]]


@DataLoader.register("captions", constructor="from_reader")
class CaptionLoader(DataLoader):
    """The batches that AllenNLP's loaders would collate, without an `Instance` per caption.

    The order depends only on `pytorch_seed` and the epoch. In a distributed run the processes
    split each epoch between them and get equally many batches.
    """

    def __init__(
        self,
        corpus: Corpus,
        language: str,
        batch_size: int,
        shuffle: bool = False,
        by_length: bool = False,
        min_length: int = 0,
        max_length: Optional[int] = None,
        sharded: bool = True,
        batches_per_epoch: Optional[int] = None,
    ) -> None:
        check_range(1, batch_size=batch_size, batches_per_epoch=batches_per_epoch)
        self.corpus, self.language = corpus, language
        self.batch_size, self.batches_per_epoch = batch_size, batches_per_epoch
        self.shuffle, self.by_length, self._sharded = shuffle, by_length, sharded
        self.with_images = corpus.features is not None
        self._seed = torch.initial_seed()
        self._passes = 0
        self._pending: list[np.ndarray] = []
        self._device = torch.device("cpu")

        self._lengths = np.fromiter(map(len, corpus.captions), np.int64, len(corpus))
        too_long = self._lengths > (np.inf if max_length is None else max_length)
        self._usable = np.flatnonzero((self._lengths >= min_length) & ~too_long)
        if skipped := len(corpus) - len(self._usable):
            logger.warning(
                f"{corpus.source}: leaving out {skipped} of {len(corpus)} captions: "
                f"{skipped - too_long.sum()} under min_length, {too_long.sum()} over max_length"
                + (f" ({max_length})" if max_length else "")
            )
        if not len(self._usable):
            limits = f"min_length ({min_length}) and max_length ({max_length})"
            raise InputError(corpus.source, f"has 0 usable captions: none is within {limits}")
        if len(self._usable) < self._batches_per_pass * self._processes:
            cause = f"has {len(self._usable)} usable captions, too few to give each process a batch"
            raise InputError(corpus.source, cause)

    @classmethod
    def from_reader(
        cls,
        reader: DatasetReader,
        data_path: Any,
        batch_size: int = 128,
        shuffle: bool = False,
        by_length: bool = False,
        min_length: int = 0,
        max_length: Optional[int] = None,
        image_fraction: float = 1.0,
        shuffle_images: bool = False,
        batches_per_epoch: Optional[int] = None,
        full_stop_share: float = 0.0,
        text_features: bool = False,
    ) -> "CaptionLoader":
        """The loader of the corpus at `data_path`, with captions of `min_length` to `max_length`.

        `by_length` batches captions of similar length together. With `batches_per_epoch`, an epoch
        goes on from where the last one stopped. `image_fraction` keeps a random share of the images
        with all their captions. `full_stop_share` is the least share that ends in a full stop.
        Two controls test what the images add: `shuffle_images` gives each image's captions another
        image, and `text_features` (set it for validation too) gives each its own TF-IDF vector.
        """
        if not 0 < image_fraction <= 1:
            raise ConfigurationError(f"image_fraction must be in (0, 1], not {image_fraction}")
        check_range(0, 1, full_stop_share=full_stop_share)
        corpus = reader.read_corpus(data_path)
        generator = np.random.default_rng(torch.initial_seed())
        if image_fraction < 1:
            images = generator.permutation(np.unique(corpus.image_rows))
            kept = images[: max(1, round(image_fraction * len(images)))]
            corpus = corpus.subset(np.flatnonzero(np.isin(corpus.image_rows, kept)))
        if shuffle_images:
            images, groups = np.unique(corpus.image_rows, return_inverse=True)
            corpus = replace(corpus, image_rows=generator.permutation(images)[groups])
        if text_features:
            from vgnsl_plugin.corpora import text_vectors  # slow to import

            features = text_vectors.text_features(corpus.captions)
            corpus = replace(corpus, features=features, image_rows=np.arange(len(corpus)))
        if full_stop_share:
            corpus = with_full_stops(corpus, full_stop_share, generator)
        options = batch_size, shuffle, by_length, min_length, max_length
        return cls(corpus, reader.language, *options, batches_per_epoch=batches_per_epoch)

    @property
    def _processes(self) -> int:
        return torch.distributed.get_world_size() if self._sharded and is_distributed() else 1

    @property
    def _batches_per_pass(self) -> int:
        return -(-len(self._usable) // (self.batch_size * self._processes))

    def __len__(self) -> int:
        return self.batches_per_epoch or self._batches_per_pass

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while len(self._pending) < len(self):
            self._passes += 1
            self._pending += self._plan(np.random.default_rng((self._seed, self._passes)))
        epoch, self._pending = self._pending[: len(self)], self._pending[len(self) :]
        return map(self._batch, epoch)

    def _plan(self, generator: np.random.Generator) -> list[np.ndarray]:
        order = generator.permutation(self._usable) if self.shuffle else self._usable
        if self.by_length:
            order = order[np.argsort(self._lengths[order], kind="stable")]
        if self._processes == 1:
            batches = np.split(order, np.arange(self.batch_size, len(order), self.batch_size))
        else:
            batches = np.array_split(order, self._batches_per_pass * self._processes)
        if self.by_length and self.shuffle:
            batches = [batches[index] for index in generator.permutation(len(batches))]
        rank = torch.distributed.get_rank() if self._processes > 1 else 0
        return batches[rank :: self._processes]

    def _batch(self, indices: np.ndarray) -> dict[str, Any]:
        corpus, lengths = self.corpus, self._lengths[indices]
        positions = np.arange(lengths.max())
        inside = positions < lengths[:, None]
        word_ids = np.full(inside.shape, PADDING, np.int64)
        word_ids[inside] = self._ids[(self._offsets[indices, None] + positions)[inside]]
        rows, places = corpus.image_rows[indices], indices.tolist()
        trees = [corpus.trees[i] for i in places] if corpus.trees else repeat(None)
        tokens = [corpus.captions[place] for place in places]
        columns = tokens, places, rows.tolist(), trees, repeat(lambda: corpus)
        captions = list(map(CaptionMetadata, *columns))
        batch = {"word_ids": torch.from_numpy(word_ids).to(self._device), "captions": captions}
        if self.with_images and corpus.features is not None:
            batch["images"] = torch.from_numpy(corpus.features.take(rows)).to(self._device)
        return batch

    def iter_instances(self) -> Iterator[Instance]:
        """Every caption's words, without its image: all that a vocabulary is built from."""
        width = 0 if self.corpus.features is None else self.corpus.features.width
        for tokens in self.corpus.captions:
            yield Instance({"word_ids": WordsField(tokens, self.language, width)})

    def index_with(self, vocab: Vocabulary) -> None:
        self._ids, self._offsets = word_list_of(vocab).encode(self.corpus.captions)

    def set_target_device(self, device: torch.device) -> None:
        self._device = device


@dataclass
class WithExtras:
    """Any training loader, with a model's `batch_extras` added to each batch."""

    loader: DataLoader
    extras: Extras

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.loader:
            yield batch | self.extras(np.array([caption.index for caption in batch["captions"]]))


def with_full_stops(corpus: Corpus, share: float, generator: np.random.Generator) -> Corpus:
    """Append "." to random captions that lack it, until at least `share` of all end in one."""
    captions = list(corpus.captions)
    lacking = [index for index, tokens in enumerate(captions) if tokens and tokens[-1] != "."]
    surplus = max(0, len(lacking) - round((1 - share) * len(captions)))
    for index in generator.permutation(lacking)[:surplus].tolist():
        captions[index] = [*captions[index], "."]
    return replace(corpus, captions=captions, trees=None)


def corpus_of(loader: DataLoader) -> Corpus:
    """The whole corpus from which the loader cuts its batches."""
    if isinstance(loader, CaptionLoader):
        return loader.corpus
    if not hasattr(loader, "data_path"):
        raise ConfigurationError("Use the 'captions' or the 'multiprocess' data loader.")
    return loader.reader.read_corpus(loader.data_path)
