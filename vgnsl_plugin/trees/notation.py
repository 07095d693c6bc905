"""Trees as text."""

from typing import Any

from vgnsl_plugin.trees.escaping import escape
from vgnsl_plugin.trees.tree import PHRASE_LABEL, WORD_LABEL, Tree

_NAMES = {PHRASE_LABEL: "phrase", WORD_LABEL: "word"}


def to_json(tree: Tree) -> dict[str, Any]:
    """The fields that every JSON output of a tree starts with."""
    spans = [list(span) for span in tree.spans]
    fields: dict[str, Any] = {"tokens": list(tree.tokens), "trees": str(tree)}
    fields["constituents"] = spans
    if tree.label_confidences is not None:
        fields["phrases"] = [
            {"label": label, "start": start, "end": end, "confidence": confidence}
            for (label, start, end), confidence in zip(tree.nodes(), tree.label_confidences)
        ]
    return fields


def to_paper_brackets(tree: Tree) -> str:
    """`( ( a cat ) sleeps )`, as in the paper's files; "" for no tokens."""
    text = " ".join(
        escape(tree.tokens[index]) if event == "token" else "(" if event == "open" else ")"
        for event, index in tree.walk()
    )
    return f"( {text} )" if len(tree.tokens) == 1 else text


def to_hierplane(tree: Tree, text: str | None = None, max_depth: int = 100) -> dict[str, Any]:
    """The input of AllenNLP's Hierplane viewer, which shows `text` as it was written if given.

    Phrases below `max_depth` are flattened into their ancestor, because JSON encoders recurse.
    """

    text = " ".join(tree.tokens) if text is None else text
    starts, ends = [], [0]
    for token in tree.tokens:
        starts.append(text.index(token, ends[-1]))
        ends.append(starts[-1] + len(token))

    def node(label: str, start: int, end: int) -> dict[str, Any]:
        word = text[starts[start] : ends[end]] if end else ""
        return {"word": word, "nodeType": label, "attributes": [label], "link": label}

    nodes = tree.nodes() or [(PHRASE_LABEL, 0, len(tree.tokens))]
    labels = sorted({label for label, _, _ in nodes})
    styles = {label: [f"color{1 + index % 6}"] for index, label in enumerate(labels)}
    root: dict[str, Any] = node(*nodes[0]) | {"children": []}
    path = [root]
    for event, index in tree.walk([(start, end) for _, start, end in nodes]):
        if event == "token":
            path[-1]["children"].append(node(WORD_LABEL, index, index + 1))
        elif event == "close":
            path.pop()
        elif index == 0 or len(path) > max_depth:
            path.append(path[-1])
        else:
            phrase: dict[str, Any] = node(*nodes[index]) | {"children": []}
            path[-1]["children"].append(phrase)
            path.append(phrase)
    return {
        "text": text,
        "linkNameToLabel": {label: _NAMES.get(label, label) for label in [*labels, WORD_LABEL]},
        "nodeTypeToStyle": styles | {WORD_LABEL: ["color0"]},
        "root": root,
    }
