"""Writing results as JSON, a Markdown page, LaTeX tables and plots."""

from pathlib import Path
from urllib.parse import quote

from vgnsl_plugin.experiments.plots import save_plot
from vgnsl_plugin.experiments.runs import write_json
from vgnsl_plugin.experiments.typesetting import (
    Record,
    escape_markdown,
    table_of,
    to_latex,
    to_markdown,
)
from vgnsl_plugin.files import replacing

_LEGEND = """\
## Reading the tables

- Scores are percentages under the `vgnsl` convention: punctuation is kept, and the whole sentence \
counts as a span. A column that says "pcfg" uses that convention, which drops both.
- A figure is the mean over seeds, ± the sample standard deviation. The paper's figure, where a \
row has one, follows in brackets.
- NP, VP, PP and ADJP are recall as the paper takes it: a mean over sentences, with one-word \
phrases counted as found.
- Self-F1 is the mean F1 between every two seeds' trees of the validation captions. Windowed \
self-F1 takes each pair at its best two nearby epochs.
- Gold trees choose no checkpoint. Unless a setting says "chosen by self-F1" or "at", it is \
the model's own choice: by R@1, by perplexity, or the last epoch.
- CPU min is the training time of all of a row's seeds, on one thread each. Rows may share runs."""


def write_report(results: Record, output: Path, page: Path | None = None) -> None:
    """Write results.{json,md,tex} and results/ in `output`; `page` is one more copy of the page."""
    pages = [output / "results.md", *([page] if page else [])]
    plotted = set()
    for section in results["sections"]:
        paths = [path.with_suffix("") / f"{section['name']}.svg" for path in pages]
        if save_plot(section, *paths, paths[0].with_suffix(".pdf")):
            plotted.add(section["name"])
    write_json(output / "results.json", results)
    for path in pages:
        _write(path, _page(results, plotted, path.stem))
    note = ". Scores in percent, vgnsl convention; the paper's figures are in brackets."
    tables = [to_latex(table_of(part), part["title"] + note) for part in results["sections"]]
    _write(output / "results.tex", ["% Needs \\usepackage{booktabs,adjustbox}", *tables])


def _page(results: Record, plotted: set[str], plots: str) -> list[str]:
    blocks = [f"# {escape_markdown(results['title'])}", results["text"]]
    blocks += [_LEGEND] * results.get("legend", True)
    for section in results["sections"]:
        title = escape_markdown(section["title"])
        blocks += [f"## {title}", section["text"], to_markdown(table_of(section))]
        if section["name"] in plotted:
            blocks.append(f"![{title}]({quote(plots)}/{quote(section['name'])}.svg)")
    return blocks


def _write(path: Path, blocks: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        text = "\n\n".join(block.strip() for block in blocks if block)
        partial.write_text(text + "\n", encoding="utf-8")
