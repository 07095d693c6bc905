"""A grading report as one self-contained HTML page."""

import re
from collections import Counter
from collections.abc import Iterable
from html import escape
from itertools import groupby
from typing import Any

from vgnsl_plugin.corpora.captions import sample
from vgnsl_plugin.grading.match import unsupported
from vgnsl_plugin.grading.summary import Assessment
from vgnsl_plugin.trees.layout import visible

_WORST, _COMMONEST, _FACTS = 50, 10, 12
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Caption grades</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body { margin: auto; padding: 1.5rem; max-width: 60rem; background: #f3f5f8; color: #1c2430;
  font: 16px/1.45 Helvetica, Arial, sans-serif; overflow-wrap: break-word }
table, article { background: #fff; border-radius: 8px; padding: .6rem 1rem; margin: .7rem 0 }
table { display: block; width: fit-content; max-width: 90%; overflow: auto; white-space: nowrap }
td, th { text-align: right; padding: .1rem .7rem } tr > :first-child { text-align: left }
small, details { display: block; color: #566273; font-size: .9rem } p { margin: .3rem 0 }
mark { background: #ffe9a8 } mark.absent { background: #ffc2bd; text-decoration: underline }
</style><h1>Caption grades</h1>"""
_UNSUPPORTED = "<p><mark>Yellow</mark> marks what no reference says. It may still be true.</p>"
_ABSENT = '<p><mark class="absent">Red</mark> marks an object that the photo lacks.</p>'


def to_page(
    scores: list[list[str]], notes: list[str], ids: list[Any], systems: list[list[Assessment]]
) -> str:
    """The page, from the printed table of `scores`, its `notes`, and the graded `systems`."""
    parts = [_HEAD, _table(scores), *(f"<small>{_text(note)}</small>" for note in notes)]
    for title, items in zip(notes, systems):  # the first notes name the files
        parts.append(f"<h2>{_text(title)}</h2>")
        if items[0].references:
            names = ({fact[0] for fact in _faults(item) if len(fact) == 1} for item in items)
            parts.append(_commonest("no reference supports", names))
        if "chair_s" in items[0].shares:
            parts.append(_commonest("the photo lacks", ({*dict(i.hallucinated)} for i in items)))
        ranks = [item.shares.get("match", [-len(item.hallucinated)])[0] for item in items]
        worst = sorted(range(len(items)), key=ranks.__getitem__)[:_WORST]
        legend = _UNSUPPORTED * bool(items[0].references) + _ABSENT * ("chair_s" in items[0].shares)
        parts += [
            "<h3>The worst captions</h3>",
            legend,
            *(_article(ids[n], items[n]) for n in worst),
        ]
    return "\n".join([*parts, "</html>\n"])


def _faults(item: Assessment) -> list[tuple[str, ...]]:
    """The unsupported facts, less the relations and attributes of unsupported objects."""
    facts = unsupported([item.caption], item.references) if item.references else []
    objects = {fact[0] for fact in facts if len(fact) == 1}
    return [fact for fact in facts if len(fact) == 1 or objects.isdisjoint(fact[::2])]


def _commonest(title: str, names: Iterable[set[str]]) -> str:
    counts = Counter(name for own in names for name in sorted(own)).most_common(_COMMONEST)
    table = _table([["object", "captions"], *counts]) if counts else "<p>There are none.</p>"
    return f"<h3>The commonest objects that {title}</h3>{table}"


def _article(image: Any, item: Assessment) -> str:
    row, text = item.cells(), item.caption.text
    spans = [(span, "<mark>") for fact in _faults(item) for span in item.caption.facts[fact]]
    spans += [(span, '<mark class="absent">') for _, span in item.hallucinated]
    tags = {at: tag for (start, end), tag in spans for at in range(start, end)}
    groups = groupby(range(len(text)), tags.get)
    runs = ((tag, "".join(text[at] for at in places)) for tag, places in groups)
    marked = "".join(f"{tag}{_text(run)}</mark>" if tag else _text(run) for tag, run in runs)
    score = f" · match {100 * row['match']:.1f}" if item.references else ""
    parts = [f"<small>{_text(image)}{score}</small><p><bdi>{marked or '<i>empty</i>'}</bdi></p>"]
    for key in filter(row.get, ["unsupported", "missed"]):
        parts.append(f"<small><b>{key}:</b> {_text(sample(row[key], _FACTS))}</small>")
    if references := "".join(f"<li>{_text(own.text)}</li>" for own in item.references):
        parts.append(f"<details><summary>references</summary><ul>{references}</ul></details>")
    return f"<article>{''.join(parts)}</article>"


def _table(rows: list[Any]) -> str:
    tags = ["th", *["td"] * len(rows)]
    cells = ("".join(f"<{tag}>{_text(c)}</{tag}>" for c in row) for tag, row in zip(tags, rows))
    return f"<table><tr>{'</tr><tr>'.join(cells)}</tr></table>"


def _text(value: Any) -> str:
    return escape(visible(re.sub(r"\s", " ", str(value))))
