"""Imports point one way, and what everyone runs stays light."""

import ast

import pytest

from tests.conftest import FIXTURES, ROOT
from tests.support.imports import HEAVY, modules_after

PACKAGE = ROOT / "vgnsl_plugin"
# Each may import those after it.
LAYERS = [
    *["cli", "tables", "experiments", "components", "systems", "training", "pipeline", "parsers"],
    *["kernels", "photos", "corpora", "encoders", "evaluation", "text", "trees", "files"],
]
HIGHEST_FORBIDDEN = {"allennlp": "pipeline", "numba": "photos", "torch": "evaluation"}
HIGHEST_FORBIDDEN |= {"spacy": "trees", "transformers": "evaluation"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def rank(name):
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def test_imports_point_down():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0]
        if layer == "installation.py":
            layer = "files"
        if layer in ("__init__.py", "__main__.py"):
            continue
        for top, *rest in imported_by(path):
            upward = top == "vgnsl_plugin" and rest and rank(rest[0]) < rank(layer)
            forbidden = top in HIGHEST_FORBIDDEN and rank(HIGHEST_FORBIDDEN[top]) <= rank(layer)
            if upward or forbidden:
                wrong.append(f"{path.relative_to(ROOT)} imports {'.'.join([top, *rest])}")
    assert not wrong


def test_a_blank_pipeline_finds_the_factory_and_imports_nothing_heavy():
    modules = modules_after("import spacy\nassert spacy.blank('en').has_factory('vgnsl_parser')")
    assert not modules & {"allennlp", "numba", "transformers", "vgnsl_plugin.pipeline.component"}


GOLD = str(FIXTURES / "demo/dev_trees.txt")


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--help"], set()),
        (["score", GOLD, GOLD], set()),
        (["parse", "--gold", GOLD, "--model", "vgnsl_hi"], {"numba"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, needed):
    code = f"from vgnsl_plugin.cli import main\nsys.exit(main({arguments!r}))"
    assert modules_after(code) & HEAVY == needed
