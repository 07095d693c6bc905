"""The sections of results.json as plots (Figures 4 and 6 of the paper)."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from vgnsl_plugin.experiments.typesetting import COLUMNS, Record
from vgnsl_plugin.files import replacing

# Fixed ids, so that the same figures give the same bytes; and a label's "$" is just a "$".
_STYLE: dict[Any, Any] = {"svg.hashsalt": "vgnsl", "svg.fonttype": "none", "text.parse_math": False}
_NO_DATE = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_EXAMPLE_WORDS = 10


def save_plot(section: Record, *paths: Path) -> bool:
    """Write the section's plot as SVG or PDF. False if it has none, or nothing has been run."""
    rows = [row for row in section["rows"] if row["runs"]]
    draw = {"concreteness": _word_bars, "curve": _curves}.get(section["kind"])
    if not rows or draw is None:
        return False
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        with matplotlib.rc_context(_STYLE), replacing(path) as partial:
            figure = Figure(figsize=(9, 3.4), layout="constrained")  # saving shifts the layout
            draw(figure, section, rows)
            figure.savefig(partial, format=path.suffix[1:], metadata=_NO_DATE[path.suffix])
    return True


def _curves(figure: Figure, section: Record, rows: list[Record]) -> None:
    series = list(dict.fromkeys(row["series"] for row in rows))
    ticks = sorted({row["x"] for row in rows})
    wanted = ["f1", "self_f1", *{"perplexity"} & set(section["columns"])]
    names = [name for name in wanted if any(name in row["scores"] for row in rows)] or ["f1"]
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names):
        for number, label in enumerate(series):
            points = sorted(
                (row["x"], row["scores"][name], row["deviations"].get(name, 0))
                for row in rows
                if row["series"] == label and name in row["scores"]
            )
            if points:
                axes.errorbar(*zip(*points), fmt=f"C{number}o-", capsize=3, label=label)
        axes.set(xlabel=section["axis"], ylabel=COLUMNS[name])
        axes.set_xscale("log" if ticks[0] > 0 else "linear")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    # One legend, beside the plots, where it hides no curve. A line may be in only one of them.
    lines = {name: line for a in figure.axes for line, name in zip(*a.get_legend_handles_labels())}
    if lines:
        axes.legend(lines.values(), lines, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _word_bars(figure: Figure, section: Record, rows: list[Record]) -> None:
    frequent = section["frequent_words"]
    words = section["words"] or frequent[:: max(1, len(frequent) // _EXAMPLE_WORDS)]
    axes, width = figure.subplots(), 0.8 / len(rows)
    for number, row in enumerate(rows):
        # Shape: (runs, words), with NaN for a word that has no score
        scores = np.array(
            [[run["concreteness"][word] for word in words + frequent] for run in row["runs"]], float
        ).mean(axis=0)
        known = scores[np.isfinite(scores)]
        if len(known) and np.ptp(known):
            heights = (scores[: len(words)] - known.min()) / np.ptp(known)
            places = np.arange(len(words)) + (number + 0.5) * width - 0.4
            axes.bar(places, heights, width, color=f"C{number}", label=row["label"])
    axes.set_xticks(range(len(words)), words)
    axes.set(ylabel="Concreteness, scaled to [0, 1]", ylim=(0, 1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
