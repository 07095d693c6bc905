"""The sections of results.json as tables, in Markdown and LaTeX."""

import re
import statistics
from typing import Any, NamedTuple

from vgnsl_plugin.evaluation.brackets import PAPER_LABELS

Record = dict[str, Any]
"""results.json, or one of its sections or rows. docs/experiments.md lists their keys."""

COLUMNS = {label: label for label in PAPER_LABELS} | {
    "f1": "F1",
    "difference": "F1 gain, 95% interval",
    "sentence_f1": "Sentence F1",
    "pcfg_f1": "F1, pcfg",
    "self_f1": "Self-F1",
    "windowed_self_f1": "Windowed self-F1",
    "r1": "R@1",
    "perplexity": "Perplexity",
    "epoch": "Chosen epochs",
    "captions": "Captions",
}

NEAR_TIE = 1.0  # in points of windowed self-F1

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row it would be read as an argument of \\
    "*": "{*}",
    "±": r"$\pm$",
    "λ": r"$\lambda$",
    "σ": r"$\sigma$",
    "–": "--",
    "\N{NO-BREAK SPACE}": "~",
    "\n": " ",
}


class Table(NamedTuple):
    """Plain text in every cell."""

    header: list[str]
    rows: list[list[str]]


def table_of(section: Record) -> Table:
    """The section's columns, then each row's seeds, setting and training time."""
    rows = section["rows"]
    if section["kind"] == "concreteness":
        header = [*(row["label"] for row in rows), "Words scored"]
        figures = [_correlations(row, section) for row in rows]
    else:
        header = [COLUMNS[name] for name in section["columns"]]
        figures = [[_cell(row, name) for name in section["columns"]] for row in rows]
    complete = all(len(row["runs"]) == row["seeds"] for row in rows)
    tie = ", in a near tie" * any(row.get("near_tie") for row in rows)
    best = f" ({'chosen' if complete else 'best so far'}{tie})"
    return Table(
        ["", *header, "Seeds", "Setting", "CPU min"],
        [
            [row["label"] + best * row.get("best", False), *cells, *_provenance(row)]
            for row, cells in zip(rows, figures)
        ],
    )


def notes_of(section: Record) -> list[str]:
    """Sentences that belong under the table: near ties, and the rows whose runs collapsed."""
    notes = []
    for row in section["rows"]:
        if row.get("near_tie"):
            gap = f"is within {NEAR_TIE:g} point of the best windowed self-F1"
            notes.append(f"{row['label']} {gap}, so other seeds might choose it.")
        if count := sum("COLLAPSED" in str(run.get("warnings")) for run in row["runs"]):
            notes.append(f"{row['label']}: {count} of {len(row['runs'])} runs collapsed.")
    return notes


def _cell(row: Record, name: str) -> str:
    runs = row["runs"]
    if not runs:
        ours = _absent(row)
    elif name == "epoch":
        ours = ", ".join(str(run["epoch"]) for run in runs)
    elif name == "captions":
        ours = f"{round(statistics.fmean(run['captions'] for run in runs)):,}"
    elif name == "difference" and name in row:
        gain = "{difference:+.1f} ({low:+.1f} to {high:+.1f})".replace(" ", "\N{NO-BREAK SPACE}")
        ours = gain.format(**row[name]) if row[name] else "reference"
    elif name in row["scores"]:
        ours = f"{row['scores'][name]:.1f}"
        if name in row["deviations"]:
            ours += "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}" + f"{row['deviations'][name]:.1f}"
    elif name in (*PAPER_LABELS, "f1", "sentence_f1", "pcfg_f1"):
        ours = "no label" if row["test"] else "no trees"
    else:
        ours = "–"
    return ours + (f" ({row['paper'][name]:.1f})" if name in row["paper"] else "")


def _correlations(row: Record, section: Record) -> list[str]:
    cells = []
    for other, r in zip(section["rows"], row["correlations"]):
        lacking = [_absent(either) for either in (row, other) if not either["runs"]]
        paper = row["paper"].get(other["label"], other["paper"].get(row["label"]))
        ours = lacking[0] if lacking else "–" if r is None else f"{r:.2f}"
        cells.append(ours + ("" if paper is None else f" ({paper:.2f})"))
    if not row["runs"]:
        return [*cells, _absent(row)]
    scores = row["runs"][0]["concreteness"]
    return [*cells, str(sum(scores.get(word) is not None for word in section["frequent_words"]))]


def _absent(row: Record) -> str:
    return f"needs {row['needs']}" if row["needs"] else "not run"


def _provenance(row: Record) -> list[str]:
    """The Seeds, Setting and CPU min cells, from the runs that finished."""
    runs, setting = row["runs"], list(row["setting"])
    fewest, most = (extreme([run["epochs"] for run in runs] or [0]) for extreme in (min, max))
    steps = runs[0].get("steps_per_epoch") if runs else None
    if runs and row.get("epoch"):
        epoch = min(run["epoch"] for run in runs)
        setting.append(f"at step {epoch * steps:,}" if steps else f"at epoch {epoch}")
    elif most > 1:
        epochs = f"{most} epochs" if fewest == most else f"{fewest} to {most} epochs"
        setting.append(epochs + (f" of {steps:,} steps" if steps else ""))
        setting += ["chosen by self-F1"] * (row["chosen_by"] == "self_f1")
    elif steps:
        setting.append(f"{steps:,} steps")
    for gpu in sorted({name for run in runs if (name := run.get("gpu"))}):
        count = sum(run.get("gpu") == gpu for run in runs)
        setting.append(f"on {gpu}" if count == len(runs) else f"{count} on {gpu}")
    seeds = str(len(runs)) + (f" of {row['seeds']}" if len(runs) < row["seeds"] else "")
    minutes = sum(run["cpu_seconds"] for run in runs) / 60
    return [seeds, ", ".join(setting), f"{minutes:.1f}" if runs else "–"]


def escape_markdown(text: str) -> str:
    """Text on one line, without markup. An underscore inside a word is never emphasis."""
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.splitlines()))


def to_markdown(table: Table) -> str:
    lines = [[escape_markdown(cell) for cell in row] for row in (table.header, *table.rows)]
    lines.insert(1, ["---"] * len(table.header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def section_to_latex(section: Record) -> str:
    """The section as a paper's table: its figures alone, p-values, a caption and a label."""
    rows, table = section["rows"], table_of(section)
    header, *lines = (line[:-3] for line in (table.header, *table.rows))
    if COLUMNS["difference"] in header:
        header.append("p")
        for line, row in zip(lines, rows):
            p = (row.get("difference") or {}).get("p_value")
            line.append("–" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}")
    empty = {"–", "no trees", "no label"}
    columns = [column for column in zip(header, *lines) if not {*column[1:]} <= empty]
    header, *lines = map(list, zip(*columns))
    counts = [len(row["runs"]) for row in rows if row["runs"]] or [0]
    seeds = " to ".join(map(str, sorted({min(counts), max(counts)})))
    sentences = {
        f"{section['title']}.": True,
        "Scores are percentages in the vgnsl convention.": section["kind"] != "concreteness",
        f"They are means over {seeds} seeds; ± is the standard deviation.": "±" in str(lines),
        "The chosen setting has the highest windowed self-F1.": section["kind"] == "tuning",
        "Gains and two-sided p-values are from Welch's t-test.": "p" in header[1:],
        "The original paper's figures are in brackets.": any(row["paper"] for row in rows),
    }
    caption = " ".join([*filter(sentences.get, sentences), *notes_of(section)])
    return to_latex(Table(header, lines), caption, f"tab:{section['name']}")


def to_latex(table: Table, caption: str, label: str) -> str:
    """A `table*` environment. It needs the booktabs and adjustbox packages."""
    escapes = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    lines = [
        r"\begin{table*}",
        r"\centering",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        rf"\caption{{{caption.translate(escapes)}}}",
        rf"\label{{{label}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines)
