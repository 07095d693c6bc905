"""Plans: which runs to make, and in which tables they stand. See docs/experiments.md."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Literal

import _jsonnet
from pydantic import BaseModel, StrictInt, ValidationError

from vgnsl_plugin.evaluation.brackets import PAPER_LABELS
from vgnsl_plugin.experiments.typesetting import COLUMNS
from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.installation import CONFIGS

VERSION = 1


class Row(BaseModel, extra="forbid"):
    """One setting, trained over seeds and scored on one file of trees."""

    label: str
    config: str
    overrides: dict[str, Any] = {}
    decoding: dict[str, Any] = {}
    seeds: StrictInt = 5
    choose: Literal["self_f1", "own"] | None = None
    epoch: StrictInt | None = None
    test: str | None = None
    reference: str | None = None
    needs: str | None = None
    archive: bool = False
    series: str | None = None
    x: float | None = None
    paper: dict[str, float] = {}

    def setting(self) -> list[str]:
        """The config's name and its changed keys, other than files, length and device."""
        changes = [
            f"{key.rpartition('.')[2]}={_brief(value)}"
            for key, value in (self.overrides | self.decoding).items()
            if not key.endswith(("_data_path", "num_epochs", "batches_per_epoch", "cuda_device"))
            and not (isinstance(value, str) and os.path.isfile(value))
        ]
        return [Path(self.config).stem, *dict.fromkeys(changes)]


class Section(BaseModel, extra="forbid"):
    """One table."""

    name: str
    title: str
    rows: list[Row]
    kind: Literal["scores", "tuning", "curve", "concreteness"] = "scores"
    text: str = ""
    columns: list[str] = [*PAPER_LABELS, "f1", "self_f1", "difference"]
    reference: str | None = None
    axis: str = ""
    window: StrictInt = 2
    words: list[str] = []

    def reference_of(self, row: Row) -> int | None:
        """The index of the row to compare with: the first with the same trees and a named label."""
        label = row.reference or self.reference
        alike = (n for n, other in enumerate(self.rows) if other.test == row.test)
        return next((n for n in alike if label in (None, self.rows[n].label)), None)


class Plan(BaseModel, extra="forbid"):
    """One page of tables."""

    title: str
    sections: list[Section]
    text: str = ""
    legend: bool = True


def load_plan(plan: PathLike, inputs: Mapping[str, str]) -> Plan:
    """Read a Jsonnet file, or a shipped plan by name, and call its function with `inputs`."""
    name = Path("plans", f"{plan}.jsonnet")
    places = (Path(plan), "training_configs" / name, CONFIGS / name)
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        names = ", ".join(sorted(known.stem for known in CONFIGS.glob("plans/*.jsonnet")))
        raise InputError(plan, f"no such file, and not the name of a plan ({names})")
    try:
        content = json.loads(_jsonnet.evaluate_file(str(path), tla_vars=dict(inputs)))
    except RuntimeError as error:
        raise InputError(path, str(error).removeprefix("RUNTIME ERROR: ").strip()) from None
    if not isinstance(content, dict) or content.pop("version", None) != VERSION:
        raise InputError(path, f"is not a plan: this release reads those with `version: {VERSION}`")
    try:
        result = Plan(**content)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(path, "; ".join(faults)) from None
    for section in result.sections:
        _check(section, path)
        named = section.reference or any(row.reference for row in section.rows)
        if named and "difference" not in section.columns:
            section.columns.append("difference")
    if len({section.name for section in result.sections}) < len(result.sections):
        raise InputError(path, "two sections have the same name")
    return result


def plan_of(
    configs: Sequence[str], sweep: Mapping[str, Sequence[Any]], test: str | None = None
) -> Plan:
    """One table that compares the configs or, with values to sweep, one that tunes each."""
    row = partial(Row, test=test, archive=True)
    if not sweep:
        rows = [row(label=Path(config).stem, config=config) for config in configs]
        return Plan(title="Results", sections=[Section(name="scores", title="Scores", rows=rows)])
    tuning = partial(
        Section, kind="tuning", columns=["windowed_self_f1", "self_f1", "f1", "difference"]
    )
    sections = []
    for number, config in enumerate(configs, 1):
        rows = []
        for values in product(*sweep.values()):
            overrides = dict(zip(sweep, values))
            label = ", ".join(f"{key}={value}" for key, value in overrides.items())
            rows.append(row(label=label, config=config, overrides=overrides, choose="self_f1"))
        title = f"Tuning {Path(config).stem}"
        sections.append(tuning(name=f"tuning{number}", title=title, rows=rows))
    return Plan(title="Results", sections=sections)


def parse_overrides(text: str) -> dict[str, Any]:
    """Read a Jsonnet object of dotted keys, as `allennlp train -o` does."""
    try:
        overrides = json.loads(_jsonnet.evaluate_snippet("", text))
    except RuntimeError as error:
        raise InputError("--overrides", str(error).strip()) from None
    if not isinstance(overrides, dict):
        raise InputError("--overrides", 'must be an object, as in {"trainer.num_epochs": 5}')
    return overrides


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return f"({' '.join(f'{key}={_brief(item)}' for key, item in value.items())})"
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _check(section: Section, path: Path) -> None:
    problem = None
    if not section.name.replace("-", "_").isidentifier():
        problem = "its name must be one word, since it names files"
    elif unknown := set(section.columns) - set(COLUMNS):
        problem = f"there is no column {min(unknown)!r}; choose from {', '.join(COLUMNS)}"
    elif not section.rows or min(section.window, *(row.seeds for row in section.rows)) < 1:
        problem = "it needs a row, and `seeds` and `window` must be at least 1"
    elif section.kind == "curve" and any(row.x is None for row in section.rows):
        problem = "each row of a curve needs an `x`"
    elif section.kind == "concreteness" and not section.rows[0].test:
        problem = "its words come from the first row's `test`, which is missing"
    elif any(row.decoding and row.archive for row in section.rows):
        problem = "a row with `decoding` has no archive; put those keys in `overrides` instead"
    elif any(row.epoch is not None and row.choose for row in section.rows):
        problem = "a row has `epoch` or `choose`, not both"
    elif lost := [row for row in section.rows if row.test and section.reference_of(row) is None]:
        label = lost[0].reference or section.reference
        problem = f"no row with the `test` of {lost[0].label!r} has the reference's label {label!r}"
    if problem:
        raise InputError(path, f"section {section.name!r}: {problem}")
