"""The component `vgnsl_graph`, which gives a doc its `doc._.scene_graph`.

The graph is stored in the `attrs` of an empty span group, which any `DocBin` keeps. Its offsets
count characters, so they stay right when tokens are merged or split.
"""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, SpanGroup
from spacy.util import minibatch

from vgnsl_plugin.graphs import Attribute, Entity, Mention, Relation, SceneGraph, scene_graphs

KEY, VERSION = "vgnsl_graph", 1


class GraphComponent:
    """It reads `doc.text`, so it needs no other component and changes no token."""

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            for doc, graph in zip(docs, scene_graphs([doc.text for doc in docs])):
                stored = {"version": VERSION, "length": len(graph.text), "objects": graph.objects}
                stored["attributes"] = [(a[0].number, *a[1:]) for a in graph.attributes]
                relations = [(r[0].number, r[1], r[2].number, *r[3:]) for r in graph.relations]
                doc.spans[KEY] = SpanGroup(doc, name=KEY, attrs=stored | {"relations": relations})
                yield doc


def stored_graph(doc: Doc) -> SceneGraph | None:
    """The doc's graph, with spans for its ends, or None if the component has not read this doc."""
    stored = doc.spans[KEY].attrs if KEY in doc.spans else {}
    if stored.get("version", 0) > VERSION:
        raise ValueError("A newer vgnsl_plugin stored this doc's scene graph; please upgrade")
    if stored.get("length") != len(doc.text):  # as after `Doc.from_docs`
        return None

    def spans(*offsets: tuple[int, int]) -> list:
        return [doc.char_span(*pair, alignment_mode="expand") for pair in offsets]

    objects = [
        Entity._make([*row, tuple(Mention._make([*spans(*m[:2]), m[2]]) for m in mentions)])
        for *row, mentions in stored["objects"]
    ]
    attributes = [
        Attribute(objects[a[0]], a[1], *spans(*a[2:4]), *a[4:]) for a in stored["attributes"]
    ]
    relations = [
        Relation(objects[r[0]], r[1], objects[r[2]], *spans(*r[3:5]), *r[5:])
        for r in stored["relations"]
    ]
    return SceneGraph(doc.text, tuple(objects), tuple(attributes), tuple(relations))


Doc.set_extension("scene_graph", getter=stored_graph, force=True)
