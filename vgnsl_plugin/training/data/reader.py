"""The dataset reader."""

from collections.abc import Iterator, Sequence
from functools import partial
from inspect import signature
from typing import Any, Optional

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import MetadataField, TensorField
from overrides import overrides

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.training.data.fields import CaptionMetadata, WordsField
from vgnsl_plugin.trees.tree import Tree

_FILE_OPTIONS = [name for name in signature(read_corpus).parameters if name != "language"][1:]


@DatasetReader.register("image_captions")
class ImageCaptionReader(DatasetReader):
    """Captions with their images' features and, for evaluation, their gold trees.

    A data path is a file name, or an object that adds options for that one file:
    `{"captions": "de_caps.txt", "features": "train_ims.npy"}`.

    `language` is the spaCy code used to tokenise raw text. It is stored with the model.
    `encoding` is that of the text files, if they are not UTF-8 and have no byte-order mark.
    """

    def __init__(self, language: str = "en", encoding: Optional[str] = None, **kwargs: Any) -> None:
        super().__init__(
            manual_distributed_sharding=True, manual_multiprocess_sharding=True, **kwargs
        )
        self.language = language
        self.encoding = encoding

    def read_corpus(self, data_path: Any) -> Corpus:
        """The whole corpus, unsharded."""
        options = dict(data_path) if hasattr(data_path, "keys") else {"captions": data_path}
        path = options.pop("captions", None)
        if path is None or not set(options) <= set(_FILE_OPTIONS):
            raise ConfigurationError(
                f"A data path is a file name, or an object with 'captions' and any of "
                f"{', '.join(_FILE_OPTIONS)}; got {dict(data_path)}"
            )
        options.setdefault("encoding", self.encoding)
        corpus = read_corpus(path, language=self.language, **options)
        if self.max_instances is not None and self.max_instances < len(corpus):
            return corpus.subset(np.arange(self.max_instances))
        return corpus

    @overrides(check_signature=False)
    def _read(self, file_path: Any) -> Iterator[Instance]:
        corpus = self.read_corpus(file_path)
        for index in self.shard_iterable(range(len(corpus))):
            rows = corpus.image_rows[index : index + 1]
            image = None if corpus.features is None else corpus.features.take(rows)[0]
            tokens, gold = corpus.captions[index], corpus.trees[index] if corpus.trees else None
            instance = self.text_to_instance(tokens, image, gold, index, int(rows[0]))
            instance["captions"].metadata.corpus = partial(self.read_corpus, file_path)
            yield instance

    @overrides(check_signature=False)
    def text_to_instance(
        self,
        tokens: Sequence[str],
        image: Optional[np.ndarray] = None,
        gold: Optional[Tree] = None,
        index: int = 0,
        image_row: int = 0,
    ) -> Instance:
        """The caption at `index` in its corpus. `image` is (width,) or (regions, width)."""
        width = 0 if image is None else np.shape(image)[-1]
        fields = {
            "word_ids": WordsField(tokens, self.language, width),
            "captions": MetadataField(CaptionMetadata(tokens, index, image_row, gold)),
        }
        if image is not None:
            fields["images"] = TensorField(np.asarray(image, np.float32))
        return Instance(fields)
