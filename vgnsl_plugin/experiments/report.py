"""Writing results as JSON, a Markdown page, LaTeX tables and plots."""

from pathlib import Path
from urllib.parse import quote

from vgnsl_plugin.experiments.plots import save_plot
from vgnsl_plugin.experiments.runs import write_json
from vgnsl_plugin.experiments.typesetting import (
    Record,
    escape_markdown,
    notes_of,
    section_to_latex,
    table_of,
    to_markdown,
)
from vgnsl_plugin.files import replacing

_LEGEND = """\
## Reading the tables

- Scores are percentages in the `vgnsl` convention, which keeps punctuation and counts the whole \
sentence as a span. The `pcfg` convention drops both.
- A score is the mean over seeds ± their standard deviation, with the paper's score in brackets.
- NP, VP, PP and ADJP are recall, averaged over sentences. One-word phrases count as found.
- F1 gain is a row's F1 minus that of the row marked "reference". The gain's interval covers the \
choice of sentences and the spread over seeds.
- Self-F1 is the mean F1 between two seeds' trees of the validation captions.
- Checkpoints are chosen by self-F1 where the setting says so, and otherwise by R@1 or perplexity, \
never by gold trees.
- CPU min is the training time of all a row's seeds. Rows may share runs."""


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
    tables = map(section_to_latex, results["sections"])
    _write(output / "results.tex", ["% Needs \\usepackage{booktabs,adjustbox}", *tables])


def _page(results: Record, plotted: set[str], plots: str) -> list[str]:
    blocks = [f"# {escape_markdown(results['title'])}", results["text"]]
    blocks += [_LEGEND] * results.get("legend", True)
    for section in results["sections"]:
        title = escape_markdown(section["title"])
        blocks += [f"## {title}", section["text"], to_markdown(table_of(section))]
        blocks += map(escape_markdown, notes_of(section))
        if section["name"] in plotted:
            blocks.append(f"![{title}]({quote(plots)}/{quote(section['name'])}.svg)")
    return blocks


def _write(path: Path, blocks: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        text = "\n\n".join(block.strip() for block in blocks if block)
        partial.write_text(text + "\n", encoding="utf-8")
