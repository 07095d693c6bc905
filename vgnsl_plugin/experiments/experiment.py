"""A plan's runs, and the results of those that have finished."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from allennlp.common import Params
from tqdm import tqdm

from vgnsl_plugin.experiments.checkpoints import Checkpoint, export, select
from vgnsl_plugin.experiments.plans import Plan, Row, Section
from vgnsl_plugin.experiments.runs import Run, plan_runs
from vgnsl_plugin.experiments.scoring import add_concreteness, add_differences, scores_of
from vgnsl_plugin.experiments.stored_figures import results_of
from vgnsl_plugin.experiments.typesetting import NEAR_TIE, Record
from vgnsl_plugin.files import InputError
from vgnsl_plugin.trees.tree import Tree
from vgnsl_plugin.trees.tree_files import read_trees


class Experiment:
    """A plan and its output folder. Every config and test file is read before any training."""

    def __init__(self, plan: Plan, output: Path) -> None:
        self.plan = plan
        self.output = output
        self._gold: dict[str, list[Tree]] = {}
        self._runs: dict[int, list[Run]] = {}
        self._read = cache(Params.from_file)  # Jsonnet is slow, and many rows share a config
        for row in (row for section in plan.sections for row in section.rows):
            self._runs[id(row)] = [] if row.needs else self._plan(row)
            if row.test and row.test not in self._gold:
                self._gold[row.test] = [tree for tree in read_trees(row.test) if tree.tokens]
                if not self._gold[row.test]:
                    raise InputError(row.test, "holds no trees")
        # A run that keeps every epoch for one row serves the rows that need only its best, too.
        full = {
            replace(run, keep_epochs=False).folder: run for run in self.runs() if run.keep_epochs
        }
        for runs in self._runs.values():
            runs[:] = [run if run.finished else full.get(run.folder, run) for run in runs]

    def _plan(self, row: Row) -> list[Run]:
        seeds = range(1, row.seeds + 1)
        runs = plan_runs(row.config, row.overrides, seeds, self.output, self._read)
        if not runs[0].config.get("validation_data_path"):
            raise InputError(row.config, "has no validation_data_path, which self-F1 is taken on")
        is_vgnsl = runs[0].config["model"].get("type") == "vgnsl"
        if row.epoch is None:
            row.choose = row.choose or ("self_f1" if is_vgnsl else "own")
        elif not 1 <= row.epoch <= runs[0].planned_epochs:
            raise InputError(row.config, f"has no epoch {row.epoch}, which {row.label!r} asks for")
        # VG-NSL always keeps every epoch, so that choices by self-F1 and by R@1 share runs.
        return [replace(run, keep_epochs=is_vgnsl or row.choose != "own") for run in runs]

    def runs(self, only: Sequence[str] = ()) -> list[Run]:
        """All runs, or those that match a SECTION, a CONFIG or a SECTION/CONFIG, in that order."""
        named = [
            ((section.name, name, f"{section.name}/{name}"), self._runs[id(row)])
            for section in self.plan.sections
            for row in section.rows
            for name in [Path(row.config).stem]
        ]
        for wanted in only:
            if not any(wanted in names for names, _ in named):
                sections = ", ".join(section.name for section in self.plan.sections)
                raise InputError(wanted, f"names no config in the plan, nor a section ({sections})")
        matching = [runs for wanted in only for names, runs in named if wanted in names]
        return [run for runs in matching or [runs for _, runs in named] for run in runs]

    def measure(self) -> Record:
        """The content of results.json. Also writes the archives that the plan asks for."""
        total = sum(len(section.rows) for section in self.plan.sections)
        with tqdm(desc="Scoring", total=total, unit="row", delay=2) as bar:
            sections = [self._section(section, bar) for section in self.plan.sections]
        return results_of(self.plan, sections)

    def _section(self, section: Section, bar: tqdm) -> Record:
        rows, chosen = [], []
        for row in section.rows:
            runs = [run for run in self._runs[id(row)] if run.finished]
            checkpoints, joint_scores = select(runs, row, section)
            rows.append(self._row(row, checkpoints, joint_scores))
            chosen.append(checkpoints)
            bar.update()
        add_differences(section, rows, chosen, self._gold)
        result = dict(section, rows=rows)
        if section.kind == "concreteness":
            add_concreteness(result, chosen, self._gold[section.rows[0].test or ""])
        if section.kind == "tuning":
            tuned = [row for row in rows if "windowed_self_f1" in row["scores"]]
            best: Any = max(tuned, key=lambda row: row["scores"]["windowed_self_f1"], default=None)
            for measured in rows:
                measured["best"] = measured is best
            for measured in tuned:
                gap = best["scores"]["windowed_self_f1"] - measured["scores"]["windowed_self_f1"]
                measured["near_tie"] = measured is not best and gap < NEAR_TIE
        for number, (row, measured, checkpoints) in enumerate(zip(section.rows, rows, chosen), 1):
            if row.archive and measured.get("best", True):
                label = "_".join(re.findall(r"[a-z0-9]+", row.label.lower()))[:60]
                name = "best" if "best" in measured else f"{number}_{label}"
                paths = export(checkpoints, self.output / "models" / section.name / name)
                for run, path in zip(measured["runs"], paths):
                    run["archive"] = path.relative_to(self.output).as_posix()
        return result

    def _row(self, row: Row, checkpoints: list[Checkpoint], joint_scores: dict) -> Record:
        runs = [
            dict(
                seed=run.seed,
                epoch=epoch,
                epochs=run.summary["epochs"],
                steps_per_epoch=run.config.get("data_loader", {}).get("batches_per_epoch"),
                cpu_seconds=run.summary["cpu_seconds"],
                captions=run.summary["captions"],
                gpu=run.summary.get("gpu"),
                warnings=run.summary.get("warnings", []),
                scores=scores_of(run, epoch, row, self._gold),
                folder=run.folder.relative_to(self.output).as_posix(),
            )
            for run, epoch in checkpoints
        ]
        values = {k: [run["scores"][k] for run in runs] for k in runs[0]["scores"]} if runs else {}
        return dict(
            row,
            setting=row.setting(),
            chosen_by="self_f1" if row.choose == "self_f1" and len(runs) > 1 else "own",
            scores={name: statistics.fmean(found) for name, found in values.items()} | joint_scores,
            deviations={k: statistics.stdev(v) for k, v in values.items() if len(v) > 1},
            runs=runs,
        )
