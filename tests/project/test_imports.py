"""Imports point one way, and what everyone runs stays light."""

import ast
import subprocess
import sys

import pytest

from tests.conftest import FIXTURES, ROOT
from tests.support.imports import HEAVY, modules_after

PACKAGE = ROOT / "vgnsl_plugin"
# Each may import those after it.
LAYERS = [
    *["cli", "grounding", "grading", "tables", "experiments", "components", "systems", "training"],
    *["pipeline", "graphs", "meaning", "parsers"],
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


def test_a_system_imports_only_the_systems_that_it_extends():
    found = {
        (path.relative_to(PACKAGE / "systems").parts[0].removesuffix(".py"), name[2])
        for path in (PACKAGE / "systems").rglob("*.py")
        for name in imported_by(path)
        if name[:2] == ["vgnsl_plugin", "systems"]
    }
    assert {(own, other) for own, other in found if own != other} == {
        ("labeller", "consensus"),
        ("labeller", "grammar"),
        ("regions", "vgnsl"),
        ("vc_pcfg", "compound_pcfg"),
    }


def test_phrases_en_loads_no_other_system():
    modules = modules_after("import vgnsl_plugin\nvgnsl_plugin.load_parser('phrases_en')")
    systems = {name.split(".")[2] for name in modules if name.startswith("vgnsl_plugin.systems.")}
    assert systems == {"syntax"}


def test_no_test_file_imports_another():
    wrong = [
        f"{path.relative_to(ROOT)} imports {'.'.join(name)}"
        for path in (ROOT / "tests").rglob("*.py")
        for name in imported_by(path)
        if name[0] == "tests" and any(part.startswith("test_") for part in name)
    ]
    assert not wrong


# The libraries are imported first, since they change much of this themselves.
IMPORT_EVERYTHING = """
import csv, importlib, logging, os, pkgutil, random, signal, sys, warnings
for name in sys.argv[1:]:
    importlib.import_module(name)
import numpy, torch
libraries = {name: m for name, m in sys.modules.items() if name != "__main__"}

def state():
    found = {
        f"{name}.{key}": id(value)
        for name, module in libraries.items()
        for key, value in list(vars(sys.modules[name]).items())
        if type(value) in (type, type(state), int, bool) and not key.startswith("_")
    }
    return found | {
        "csv": csv.field_size_limit(),
        "environment": dict(os.environ),
        "blocked modules": [name for name, module in sys.modules.items() if module is None],
        "logging": (logging.root.level, [*logging.root.handlers]),
        "random": (random.getstate(), torch.get_rng_state().tolist()),
        "signals": [signal.getsignal(s) for s in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)],
        "sys": (sys.getrecursionlimit(), [*sys.path], [*sys.meta_path], sys.excepthook),
        "torch": (torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()),
        "numpy": numpy.geterr(),
        "warnings": [*warnings.filters],
    }

before = state()
import vgnsl_plugin
for module in pkgutil.walk_packages(vgnsl_plugin.__path__, "vgnsl_plugin."):
    importlib.import_module(module.name)
after = state()
print(*(key for key in before if before[key] != after.get(key)))
"""


def test_importing_changes_nothing_outside_the_package():
    names = {".".join(name[:-1] or name) for p in PACKAGE.rglob("*.py") for name in imported_by(p)}
    libraries = sorted(name for name in names if not name.startswith("vgnsl_plugin"))
    command = [sys.executable, "-c", IMPORT_EVERYTHING, *libraries]
    assert subprocess.check_output(command, text=True).split() == []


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
