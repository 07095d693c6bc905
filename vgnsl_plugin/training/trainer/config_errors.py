"""Rewording an error in building a run, so that it names the config's key and what it allows.

AllenNLP's messages lack the key's path, so it is read from the frames of its `from_params`.
"""

import re
from collections.abc import Iterator
from traceback import walk_tb
from typing import Any, Union, get_args, get_origin

from allennlp.common import Params, Registrable
from allennlp.common.checks import ConfigurationError
from allennlp.common.from_params import infer_params

_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "a string"}
_KINDS |= {list: "a list", tuple: "a list", type(None): "null"}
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
                allowed = ", ".join(sorted(set(known) - {"self", "kwargs", *block["extras"]}))
                return f"{block['params'].history}{key} is not a known key. Those are: {allowed}"
    if frames and "argument_name" in frames[-1]:
        argument = [frame for frame in frames if "name" in frame][-1]
        key, kind = argument["params"].history + argument["name"], argument["annotation"]
        if key in config:
            return f"{key} must be {_describe(kind)}, not {config[key]!r}"
    for path in reversed(paths):  # `check_range` and `check_choice` begin with the key's last part
        if path + message.partition(" ")[0] in config:
            return path + message
    return None


def refuse_nulls(block: Any, path: str, base: type[Registrable]) -> None:
    """AllenNLP hands null to any constructor, which fails far from the key or not at all."""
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
