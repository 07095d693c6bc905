"""A graph as a table, a drawing and the structures of other libraries."""

import csv
import json
import random
from itertools import combinations
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vgnsl_plugin.cli import main
from vgnsl_plugin.graphs import Attribute, Entity, Offsets, Relation, SceneGraph, scene_graphs
from vgnsl_plugin.tables import fact_table

TEXT = "Two dogs without collars chase a red ball."
SVG = "{http://www.w3.org/2000/svg}"


def test_the_table_has_a_row_for_each_fact():
    rows = fact_table([None, TEXT], pa.array([7, 8], pa.int8())).to_pylist()
    assert all(row.pop("id") == 8 and 0.5 < row.pop("confidence") <= 1 for row in rows)
    assert [tuple(row.values()) for row in rows] == [
        ("object", "dog", None, None, 0, 4, 8, None, None, None, False),
        ("object", "collar", None, None, 1, 17, 24, None, None, None, True),
        ("object", "ball", None, None, 2, 37, 41, None, None, None, False),
        ("attribute", "dog", "is", "2", 0, 4, 8, None, 0, 3, False),
        ("attribute", "ball", "is", "red", 2, 37, 41, None, 33, 36, False),
        ("relation", "dog", "have", "collar", 0, 4, 8, 1, 17, 24, True),
        ("relation", "dog", "chase", "ball", 0, 4, 8, 2, 37, 41, False),
    ]


@pytest.mark.parametrize("texts", [[], [""], ["A dog"]])
def test_the_tables_types_never_vary(texts):
    assert fact_table(texts).schema == fact_table([TEXT]).schema


def test_the_command_writes_that_table_in_each_format(tmp_path):
    texts = [TEXT, "?", "A cat"]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    for suffix, jobs in ("parquet", "2"), ("jsonl", "1"), ("csv", "1"):
        output = str(tmp_path / f"out.{suffix}")
        assert main(["graphs", str(tmp_path / "in.txt"), "--output", output, "--jobs", jobs]) == 0
    rows = fact_table(texts, [1, 2, 3]).to_pylist()
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == rows
    assert [*map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())] == rows
    written = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["object"] or None for row in written] == [row["object"] for row in rows]


def labels(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_the_command_draws_a_caption(tmp_path):
    assert main(["graphs", TEXT, "--output", str(tmp_path / "out.svg")]) == 0
    svg = (tmp_path / "out.svg").read_text("utf-8")
    assert set(labels(svg)) == {"dogs", "no collars", "ball", "2", "red", "have →", "chase →"}
    assert svg == scene_graphs([TEXT])[0]._repr_svg_()


@pytest.mark.parametrize("name", ["captions.csv", "-", "my captions", "shards/"])
def test_a_files_name_is_not_drawn_as_a_caption(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my captions").write_text(TEXT)
    assert main(["graphs", name, "--output", "out.svg"]) == 1
    assert "give its text" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_is_drawn_whole_with_no_box_on_another(seed):
    rng, span = random.Random(seed), Offsets(0, 1)
    things = [Entity(n, f"<thing&{n}>", "", None, False, 1, ()) for n in range(12)]
    values = [Attribute(rng.choice(things), "w" * n, span, span, False, 1) for n in range(1, 13)]
    ends = [rng.sample(things, 2) for _ in range(2 * seed)]  # with cycles and parallel edges
    links = [Relation(x, "on", y, span, span, False, 1) for x, y in ends]
    svg = SceneGraph("", tuple(things), tuple(values), tuple(links)).to_svg()
    assert len(labels(svg)) == 24 + len(links) and "<thing&0>" in labels(svg)
    root = ElementTree.fromstring(svg)
    rects = [*root.iter(f"{SVG}rect")][1:]
    boxes = [[float(rect.get(name)) for name in ("x", "y", "width", "height")] for rect in rects]
    for x, y, width, height in boxes:
        assert 0 < x < int(root.get("width")) - width and 0 < y < int(root.get("height")) - height
    for (x, y, w, h), (u, v, w2, h2) in combinations(boxes, 2):
        assert x + w < u or u + w2 < x or y + h < v or v + h2 < y


def test_an_empty_graph_is_drawn():
    assert labels(SceneGraph("").to_svg()) == []


def test_networkx_gets_what_is_asserted():
    pytest.importorskip("networkx")
    graph = scene_graphs([TEXT])[0].to_networkx()
    assert dict(graph.nodes(data="attributes")) == {0: ["2"], 2: ["red"]}
    assert dict(graph.nodes(data="name")) == {0: "dog", 2: "ball"}
    assert [*graph.edges(data="predicate")] == [(0, 2, "chase")]


def test_sng_parsers_dict_gets_what_is_asserted():
    found = scene_graphs([TEXT])[0].to_sng_parser()
    assert found["relations"] == [
        {"subject": 0, "object": 1, "relation": "chase", "lemma_relation": "chase"}
    ]
    dogs, ball = found["entities"]
    assert [modifier["span"] for modifier in ball["modifiers"]] == ["a", "red"]
    assert dogs == {
        "span": "Two dogs",
        "lemma_span": "two dog",
        "head": "dogs",
        "lemma_head": "dog",
        "span_bounds": (0, 2),
        "modifiers": [{"dep": "nummod", "span": "2", "lemma_span": "2"}],
        "type": "unknown",
    }
