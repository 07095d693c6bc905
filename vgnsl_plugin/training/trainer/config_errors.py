"""Errors for a bad config value, which name its key and what that allows.

AllenNLP's messages lack the key's path, so it is read from the frames of its `from_params`.
Those frames won't change, because 2.10.1 is AllenNLP's last release and the only one we support.
"""

import re
from collections.abc import Iterator
from traceback import walk_tb
from typing import Any, Union, get_args, get_origin

from allennlp.common import Params, Registrable
from allennlp.common.checks import ConfigurationError
from allennlp.common.from_params import infer_params
from allennlp.data import DataLoader, Vocabulary
from allennlp.models import Model
from allennlp.training import GradientDescentTrainer as Trainer
from allennlp.training.optimizers import Optimizer

from vgnsl_plugin.training.settings import check_range

_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "a string"}
_KINDS |= {list: "a list", tuple: "a list", type(None): "null"}
_BLOCKS = {"model": Model, "vocabulary": Vocabulary}
_BLOCKS |= {"data_loader": DataLoader, "validation_data_loader": DataLoader}
_UNKNOWN_KEY = r"unexpected keyword argument '(\w+)'|Extra parameters passed to \w+: \{'(\w+)'"


def explain(error: Exception, config: dict[str, Any]) -> str | None:
    """One line for an error that the flat `config` caused, or None if nothing says that it did."""
    message, frames = str(error), list(_frames(error))
    blocks = [frame for frame in frames if "constructor_to_inspect" in frame]
    paths = [block["params"].history for block in blocks if isinstance(block["params"], Params)]
    if unknown := re.search(_UNKNOWN_KEY, message):
        key = unknown[1] or unknown[2]
        for block in reversed(blocks):
            if any(f"{name}.".startswith(f"{block['params'].history}{key}.") for name in config):
                known = infer_params(block["cls"], block["constructor_to_inspect"])
                return _unknown(block["params"].history + key, set(known) - set(block["extras"]))
    if frames and "argument_name" in frames[-1]:
        argument = [frame for frame in frames if "name" in frame][-1]
        key, kind = argument["params"].history + argument["name"], argument["annotation"]
        if key in config:
            return f"{key} must be {_describe(kind)}, not {config[key]!r}"
    for path in reversed(paths):  # `check_range` and `check_choice` begin with the key's last part
        if path + message.partition(" ")[0] in config:
            return path + message
    return None


def check_config(config: dict[str, Any]) -> None:
    """Refuse the slips that AllenNLP lets pass: unknown keys of the trainer, and needless nulls."""
    trainer = config["trainer"]
    if trainer.get("type", "gradient_descent") == "gradient_descent":
        known = {*infer_params(Trainer, Trainer.from_partial_objects), *infer_params(Trainer)}
        for key in sorted(set(trainer) - known - {"type", "run_sanity_checks"}):
            raise ConfigurationError(_unknown(f"trainer.{key}", known))
    if isinstance(epochs := trainer.get("num_epochs"), int):
        check_range(1, **{"trainer.num_epochs": epochs})
    _refuse_nulls(trainer.get("optimizer"), "trainer.optimizer", Optimizer)
    for key, base in _BLOCKS.items():
        _refuse_nulls(config.get(key), key, base)


def _unknown(key: str, known: set[str]) -> str:
    return f"{key} is not a known key. Those are: {', '.join(sorted(known - {'self', 'kwargs'}))}"


def _refuse_nulls(block: Any, path: str, base: type[Registrable]) -> None:
    if not isinstance(block, dict) or block.get("type") not in base.list_available():
        return
    cls, method = base.resolve_class_name(block["type"])
    for key, parameter in infer_params(cls, getattr(cls, method or "__init__")).items():
        kind = parameter.annotation
        if (
            block.get(key, 0) is None
            and parameter.default is not None
            and kind in (int, float, str)
        ):
            raise ConfigurationError(f"{path}.{key} must be {_describe(kind)}, not null")


def _frames(error: Exception) -> Iterator[dict[str, Any]]:
    for frame, _ in walk_tb(error.__traceback__):
        if frame.f_globals["__name__"] == "allennlp.common.from_params":
            yield frame.f_locals


def _describe(kind: Any) -> str:
    if get_origin(kind) is Union:
        return " or ".join(map(_describe, get_args(kind)))
    return _KINDS.get(get_origin(kind) or kind, "an object")
