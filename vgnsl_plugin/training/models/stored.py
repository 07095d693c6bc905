"""AllenNLP archives around parsers that no single run trained, such as a consensus."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from allennlp.common.meta import META_NAME, Meta
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.models.archival import archive_model

from vgnsl_plugin.files import PathLike, replacing
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.training.data.fields import LANGUAGE
from vgnsl_plugin.training.models.base import TreeModel


@Model.register("stored_parser")
class StoredParser(TreeModel):
    """Evaluates and predicts with the parser files of its archive. It can't be trained."""

    _has_loss = False

    def __init__(self, vocab: Vocabulary, serialization_dir: str, **kwargs: Any) -> None:
        super().__init__(vocab, serialization_dir=serialization_dir, **kwargs)
        self._stored = storage.from_files(storage.read_files(serialization_dir), serialization_dir)
        # AllenNLP's predictor finds the device from a model's first parameter.
        self.placeholder = torch.nn.Parameter(torch.zeros(1))

    def build_parser(self) -> Parser:
        return self._stored


def write_archive(parser: Parser, path: PathLike) -> None:
    """A `model.tar.gz` that `allennlp evaluate` and `allennlp predict` accept too."""
    language = parser.language or "en"
    config = {
        # The full path imports the plugin, so the archive loads in any folder.
        "dataset_reader": {
            "type": "vgnsl_plugin.components.ImageCaptionReader",
            "language": language,
        },
        "data_loader": {"type": "captions"},
        "model": {"type": "stored_parser"},
    }
    vocab = Vocabulary()
    vocab.add_token_to_namespace(language, LANGUAGE)
    with TemporaryDirectory() as name, replacing(path) as partial:
        folder = Path(name)
        storage.save_parser(parser, folder)
        vocab.save_to_files(str(folder / "vocabulary"))
        (folder / "config.json").write_text(json.dumps(config, indent=2))
        Meta.new().to_file(folder / META_NAME)
        torch.save(StoredParser(vocab, name).state_dict(), folder / "best.th")
        members = [storage.DESCRIPTION_FILE, storage.ARRAYS_FILE]
        archive_model(folder, archive_path=partial, include_in_archive=members)
