"""The predictor behind `allennlp predict`."""

import json
import unicodedata
from typing import Any

from allennlp.common.util import JsonDict
from allennlp.data import Instance
from allennlp.predictors import Predictor

from vgnsl_plugin.files import InputError
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.trees.notation import to_hierplane, to_json
from vgnsl_plugin.trees.tree import Tree

_EXPECTED = 'expected {"sentence": "..."} or {"tokens": ["...", ...]}'


@Predictor.register("vgnsl_parser")
class TreePredictor(Predictor):
    """Parses `{"sentence": "..."}` or `{"tokens": [...]}` with any of the project's models.

    With a VG-NSL model, an `"image"` (a list of features) adds each phrase's scores against it.
    """

    _records_read = 0

    def predict(self, sentence: str) -> JsonDict:
        return self.predict_json({"sentence": sentence})

    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        sentences = [self._tokens(record) for record in inputs]
        self._model.parser.check_language(sentences)
        trees = self._model.parser.parse(sentences)
        return [self._describe(tree, record) for tree, record in zip(trees, inputs)]

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        tokens = [instance["word_ids"].tokens for instance in instances]
        return [self._describe(tree, {}) for tree in self._model.parser.parse(tokens)]

    def load_line(self, line: str) -> JsonDict:
        # AllenNLP tells a predictor neither the file's name nor of the blank lines that it skips.
        self._records_read += 1
        try:
            record = json.loads(line.lstrip("\ufeff"))
            cause = _fault(record)
        except ValueError as error:
            cause = f"not JSON ({getattr(error, 'msg', error)}); {_EXPECTED}"
            if "\0" in line:
                cause = "saved as UTF-16; save it as UTF-8"
        if cause:
            raise InputError("the prediction input (blank lines aside)", cause, self._records_read)
        return record

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        return self._dataset_reader.text_to_instance(self._tokens(json_dict))

    def _tokens(self, record: JsonDict) -> list[str]:
        if cause := _fault(record):
            raise InputError("the prediction input", cause)
        if "tokens" in record:
            return list(record["tokens"])
        return tokenize(_text(record) or "", self._model.language)

    def _describe(self, tree: Tree, record: JsonDict) -> JsonDict:
        parser, image = self._model.parser, record.get("image")
        output = to_json(tree) | {"hierplane_tree": to_hierplane(tree, _text(record))}
        if tree.confidences is not None:
            output["confidences"] = tree.confidences
        concreteness = [parser.concreteness(token) for token in tree.tokens]
        if any(value is not None for value in concreteness):
            output["word_concreteness"] = concreteness
        if image is not None:
            output["grounding"] = [score._asdict() for score in parser.ground(tree.tokens, image)]
        return output


def _text(record: JsonDict) -> str | None:
    """The raw text in NFC, or spaCy would leave a full stop on a word that ends in an accent."""
    is_raw = "sentence" in record and "tokens" not in record
    return unicodedata.normalize("NFC", record["sentence"]) if is_raw else None


def _fault(record: Any) -> str:
    if not isinstance(record, dict) or not ("tokens" in record or "sentence" in record):
        return _EXPECTED
    if "tokens" not in record:
        return "" if isinstance(record["sentence"], str) else '"sentence" must be a string'
    tokens = record["tokens"]
    if not isinstance(tokens, list | tuple) or not all(isinstance(t, str) for t in tokens):
        return '"tokens" must be a list of strings'
    return ""
