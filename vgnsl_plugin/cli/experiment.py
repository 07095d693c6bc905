"""Train over several seeds, choose checkpoints by self-F1, and write tables.

Name training configs to sweep or to compare with the first, or give a --plan, which may also draw
plots. Repeat the command to resume.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vgnsl_plugin.cli.caption_options import whole_number
from vgnsl_plugin.files import InputError
from vgnsl_plugin.installation import require

if TYPE_CHECKING:
    from vgnsl_plugin.experiments.plans import Plan

_COMMAND = "vgnsl experiment"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("configs", nargs="*", metavar="CONFIG", help="a training config's name or file")
    add("--output", required=True, type=Path, metavar="DIR", help="for runs, tables and plots")
    add("-o", "--overrides", metavar="JSON", help="dotted keys to change in every config")
    add(
        "--seeds", type=whole_number(1), metavar="N", help="seeds a row (default: 5, or the plan's)"
    )
    add("--jobs", type=whole_number(1), metavar="N", help="runs at a time (default: one a core)")
    add(
        "--only", nargs="+", default=[], metavar="NAME", help="train only these sections or configs"
    )
    add("--no-train", action="store_true", help="report on the runs that have finished")
    add("--page", type=Path, metavar="FILE.md", help="also write the page and its plots here")

    add = parser.add_argument_group("with configs").add_argument
    add("--test", metavar="TREES", help="gold trees to score on; they choose nothing")
    add("--sweep", **_pairs("KEY=A,B,...", "tune a config key by self-F1"))

    add = parser.add_argument_group("with a plan").add_argument
    add("--plan", help="mscoco (the paper's Table 1), another of ours, or a file")
    add("--data", metavar="DIR", help="the folder of data that the plan reads")
    add("--input", **_pairs("NAME=FILE", "an optional input of the plan, such as vectors=en.vec"))
    add("--figures", type=Path, metavar="JSON", help="keep the figures of this results.json")


def run(arguments: argparse.Namespace) -> None:
    require(_COMMAND, "allennlp", "torch", "matplotlib")
    plan = _plan(arguments)

    from vgnsl_plugin.experiments.experiment import Experiment
    from vgnsl_plugin.experiments.report import write_report
    from vgnsl_plugin.experiments.runner import train_all
    from vgnsl_plugin.experiments.stored_figures import reworded
    from vgnsl_plugin.experiments.typesetting import (
        escape_markdown,
        notes_of,
        table_of,
        to_markdown,
    )

    if arguments.figures:
        kept = reworded(
            arguments.figures, plan, lambda p: Experiment(p, arguments.output).measure()
        )
        write_report(kept, arguments.output, arguments.page)
        return
    experiment = Experiment(plan, arguments.output)
    runs = experiment.runs(arguments.only)
    if arguments.configs:  # a forgotten -o trains on the demo corpus
        sources = (each.config.get("train_data_path") for each in runs)
        files = dict.fromkeys(str(s.get("captions") if isinstance(s, dict) else s) for s in sources)
        text = f"Training data: {', '.join(files)}. Gold trees: {arguments.test or 'none'}."
        plan.text = escape_markdown(text)
        print(text, file=sys.stderr)
    failure = None
    if not arguments.no_train:
        try:
            train_all(runs, arguments.jobs)
        except InputError as error:  # the other runs still deserve their tables
            failure = error
    if failure is None or any(run.finished for run in runs):
        results = experiment.measure()
        write_report(results, arguments.output, arguments.page)
        for section in results["sections"]:
            blocks = section["title"], to_markdown(table_of(section)), *notes_of(section)
            print(*blocks, sep="\n\n", end="\n\n")
        _repeat_warnings(results)
        print(f"Wrote {arguments.output / 'results'}.md, .json and .tex", file=sys.stderr)
    if failure is not None:
        raise failure


def _repeat_warnings(results: dict[str, Any]) -> None:
    """Print what the runs warned of in their logs: each warning once a row, with its seeds."""
    seeds: dict[tuple[str, str], set[int]] = {}
    for row in (row for section in results["sections"] for row in section["rows"]):
        for found in row["runs"]:
            for message in found["warnings"]:
                seeds.setdefault((row["label"], message), set()).add(found["seed"])
    for (label, message), some in seeds.items():
        where = f"{label}, seed {', '.join(map(str, sorted(some)))}"
        print(f"Warning ({where}): {message}", file=sys.stderr)


def _plan(arguments: argparse.Namespace) -> "Plan":
    from vgnsl_plugin.experiments.plans import load_plan, parse_overrides, plan_of

    if bool(arguments.plan) == bool(arguments.configs):
        raise InputError(_COMMAND, "name either training configs or a --plan")
    for flag in ("test", "sweep") if arguments.plan else ("data", "input", "figures"):
        if getattr(arguments, flag):
            cause = f"goes with {'configs, not with a' if arguments.plan else 'a'} --plan"
            raise InputError(f"--{flag}", cause)
    if arguments.page and arguments.page.suffix != ".md":
        raise InputError(arguments.page, "must end in .md; its plots go in a folder of its name")
    overrides = parse_overrides(arguments.overrides or "{}")
    sweep = {key: _values(values) for key, values in arguments.sweep}
    if sweep and arguments.seeds == 1:
        raise InputError("--sweep", "compares seeds with each other, so it needs at least two")
    if arguments.plan:
        inputs = dict(arguments.input) | ({"data": arguments.data} if arguments.data else {})
        for path in inputs.values():
            if not Path(path).exists():
                raise InputError(path, "no such file or folder")
        plan = load_plan(arguments.plan, inputs)
    else:
        plan = plan_of(arguments.configs, sweep, arguments.test)
    for row in (row for section in plan.sections for row in section.rows):
        row.overrides |= {key: value for key, value in overrides.items() if key not in sweep}
        if arguments.seeds and row.seeds > 1:  # one seed marks a system that has no randomness
            row.seeds = arguments.seeds
    return plan


def _values(text: str) -> list[Any]:
    """The comma-separated values of a sweep; one that is not JSON is taken as a string."""
    try:
        values = json.loads(f"[{text}]")
    except ValueError:
        values = [_values(part)[0] for part in text.split(",") if part] if "," in text else [text]
    if not values:
        raise InputError("--sweep", "needs values, as in model.head_initial_weight=5,20")
    return values


def _pairs(metavar: str, help: str) -> dict[str, Any]:
    def pair(text: str) -> tuple[str, str]:
        name, _, value = text.partition("=")
        if not name or not value.strip():
            raise argparse.ArgumentTypeError(f"expected {metavar}, not {text!r}")
        return name, value

    help += "; may be repeated"
    return {"type": pair, "action": "append", "default": [], "metavar": metavar, "help": help}
