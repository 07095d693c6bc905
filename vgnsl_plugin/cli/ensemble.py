"""Train a config over several seeds, and combine the models into one that parses by consensus.

Models of any kind can join with --add, or be combined without a config. Repeat to resume.
"""

import argparse
import sys
from pathlib import Path

from vgnsl_plugin.files import InputError
from vgnsl_plugin.installation import require
from vgnsl_plugin.parsers.loading import load_parser

_COMMAND = "vgnsl ensemble"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help="a training config's name or file")
    add("--output", required=True, type=Path, metavar="DIR", help="for the runs and model.tar.gz")
    add("-o", "--overrides", metavar="JSON", help="dotted keys to change in the config")
    add("--seeds", type=int, default=3, metavar="N", help="train seeds 1 to N (default: 3)")
    add("--jobs", type=int, metavar="N", help="runs at a time (default: one a core)")
    add("--add", nargs="+", action="extend", default=[], metavar="MODEL", help="trained members")
    add("--force", action="store_true", help="replace DIR/model.tar.gz")


def run(arguments: argparse.Namespace) -> None:
    require(_COMMAND, "allennlp", "torch")
    from vgnsl_plugin.parsers.storage import ARCHIVE_FILE, DESCRIPTION_FILE

    config, output = arguments.config, arguments.output
    archive = output / ARCHIVE_FILE
    if not config and (not arguments.add or arguments.overrides):
        raise InputError(_COMMAND, "name a training config, or trained models with --add")
    if config and config.endswith(".tar.gz"):
        raise InputError(config, "is a trained model, not a config; put it after --add")
    if arguments.seeds < 1 or (arguments.jobs is not None and arguments.jobs < 1):
        raise InputError(_COMMAND, "--seeds and --jobs must be at least 1")
    if (output / DESCRIPTION_FILE).exists():
        raise InputError(output, "is another model's folder; choose another --output")
    if archive.exists() and not arguments.force:
        raise InputError(archive, "exists; --force replaces it, and reuses the finished runs")
    added = [load_parser(model) for model in arguments.add]

    from vgnsl_plugin.experiments.plans import parse_overrides
    from vgnsl_plugin.experiments.runner import train_all
    from vgnsl_plugin.experiments.runs import plan_runs
    from vgnsl_plugin.parsers.labelled import LabelledParser
    from vgnsl_plugin.systems.consensus import ConsensusParser
    from vgnsl_plugin.training.models.stored import write_archive

    overrides, seeds = parse_overrides(arguments.overrides or "{}"), range(1, arguments.seeds + 1)
    runs = plan_runs(config, overrides, seeds, output) if config else []
    languages = {run.config.get("dataset_reader", {}).get("language", "en") for run in runs}
    languages |= {member.language for member in added if member.language}
    if len(languages) > 1:
        raise InputError(_COMMAND, f"the members must be of one language, not {sorted(languages)}")
    if runs:
        train_all(runs, arguments.jobs)
    members = [load_parser(run.folder) for run in runs] + added
    output.mkdir(parents=True, exist_ok=True)
    keeps_labels = len(members) == 1 and isinstance(members[0], LabelledParser)
    write_archive(members[0] if keeps_labels else ConsensusParser(members), archive)
    count = f"{len(members)} model" + "s" * (len(members) > 1)
    print(f"Wrote {archive}, the consensus of {count}", file=sys.stderr)
