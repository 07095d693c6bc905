"""results.json as a whole, and keeping its figures when the runs behind them are gone."""

from collections.abc import Callable
from pathlib import Path

from vgnsl_plugin.experiments.plans import Plan, Section
from vgnsl_plugin.experiments.runs import read_json
from vgnsl_plugin.experiments.typesetting import Record
from vgnsl_plugin.files import InputError

VERSION = 2  # of results.json


def results_of(plan: Plan, sections: list[Record]) -> Record:
    """The content of results.json, from a plan and its measured sections."""
    rows = (row for section in sections for row in section["rows"])
    seconds = {run["folder"]: run["cpu_seconds"] for row in rows for run in row["runs"]}
    totals = {"runs": len(seconds), "cpu_minutes": sum(seconds.values()) / 60}
    return {"version": VERSION} | totals | dict(plan, sections=sections)


def reworded(path: Path, plan: Plan, measure: Callable[[Plan], Record]) -> Record:
    """The figures of a stored results.json, with the plan's present words and order of rows.

    A section that the file can't fill is measured anew, by `measure` of a plan of that section.
    """
    results = read_json(path)
    if not isinstance(results, dict) or results.get("version") not in (1, VERSION):
        raise InputError(path, f"is not a results.json of version 1 to {VERSION}")
    stored = {section["name"]: section for section in results["sections"]}
    if results["version"] == 1:
        for row in (row for section in stored.values() for row in section["rows"]):
            _name_guided(row)
    sections = []
    for section in plan.sections:
        if not (found := section.name in stored and _filled(section, stored[section.name])):
            (found,) = measure(Plan(title=plan.title, sections=[section]))["sections"]
            if not all(row["runs"] or row["needs"] for row in found["rows"]):
                cause = f"holds other rows than the plan's section {section.name!r}"
                raise InputError(path, f"{cause}. Train that section first, with --only")
        sections.append(found)
    return results_of(plan, sections)


def _filled(section: Section, stored: Record) -> Record | None:
    """The section with the stored figures; None if a row's are missing, or would mean otherwise."""
    old, new = list(map(_identity, stored["rows"])), [_identity(dict(row)) for row in section.rows]
    # Rows that differ only in their files are told apart by their order.
    if any(old.count(row) != new.count(row) for row in new):
        return None
    if section.kind in ("concreteness", "tuning") and old != new:  # each row depends on all others
        return None
    left = list(zip(old, stored["rows"]))
    rows = [left.pop([key for key, _ in left].index(row))[1] for row in new]
    for row, planned in zip(rows, section.rows):
        if "difference" in row:
            other, label = section.reference_of(planned), (row["difference"] or {}).get("from")
            if other is None or rows[other]["label"] != (label or row["label"]):
                return None
    for row, planned in zip(rows, section.rows):
        row |= {"label": planned.label, "series": planned.series, "paper": planned.paper}
        if row.get("difference"):
            row["difference"]["from"] = section.rows[section.reference_of(planned) or 0].label
    return stored | dict(section, rows=rows, words=stored["words"])


def _identity(row: Record) -> list:
    """What a row's figures depend on, but for the paths of its files."""
    settings = {k: v for k, v in row["overrides"].items() if "/" not in str(v)}
    return [settings, *(row.get(key) for key in ("config", "decoding", "seeds", "epoch"))]


def _name_guided(row: Record) -> None:
    """Migrate a row of release 0.2.0, the first with `reference`, whose configs had guides."""
    if row["config"] in ("prpn", "compound_pcfg", "vc_pcfg") and "reference" in row:
        if row["overrides"].get("model.guided_steps") != 0:
            row["config"] = row["setting"][0] = row["config"] + "_guided"
        elif row["config"] == "prpn" and "model.joined_captions" not in row["overrides"]:
            row["overrides"]["model.joined_captions"] = 2
            row["setting"].append("joined_captions=2")
