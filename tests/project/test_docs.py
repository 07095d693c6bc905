"""The examples in the README, in docs/ and in docstrings run.

Each page starts in a new `vgnsl init` folder with one Python namespace. Its `python`, `sh`,
`bash` and `console` blocks run in order. A command with output below it must print just that, in
that order; `...` matches anything within a line, and any lines if it stands alone.
`allennlp train` runs for one epoch. A block is skipped if `<!-- not run: REASON -->` precedes
it, if it names DATA, or if it installs something.
"""

import doctest
import importlib
import inspect
import logging
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import vgnsl_plugin
from tests.conftest import ROOT
from vgnsl_plugin.cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\s*)?^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
NOT_RUN = re.compile(r"\bDATA\b|^(\$ )?(pip|make|git|python3? -m (pip|venv)) ", re.M)
QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")
NOT_IMPORTABLE = {"vgnsl_plugin.scorer.v1", "vgnsl_plugin.components.Name"}
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_page(text, capfd):
    namespace = {"__name__": "__main__"}
    for marker, language, code in BLOCK.findall(text):
        if marker or NOT_RUN.search(code):
            continue
        code = re.sub(rf"(?m)^ {{0,{len(code) - len(code.lstrip(' '))}}}", "", code)
        if language in ("python", "pycon") and code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, namespace, "page", None, 0)
            report = []
            runner = doctest.DocTestRunner(optionflags=DOCTEST_FLAGS)
            runner.run(example, out=report.append, clear_globs=False)
            assert not report, "".join(report)
            namespace = example.globs
        elif language == "python":
            exec(code, namespace)
        elif language in ("sh", "bash", "console"):
            for command, expected in commands(code, prompt="$ " * (language == "console")):
                capfd.readouterr()
                run_command(command)
                printed = capfd.readouterr()
                assert not expected or shows(expected, printed), f"{command}\nprinted\n{printed}"


def shows(expected, printed):
    """Whether the page's lines are standard output, with standard error before or after it."""
    lines = [" ".join(line.split()) for line in expected if line.strip()]
    patterns = (".*".join(map(re.escape, line.split("..."))) + "\n" for line in lines)
    pattern = "".join("(?:.*\n)*" if part == ".*\n" else part for part in patterns)
    for text in (printed.out + printed.err, printed.err + printed.out):
        # A progress bar clears itself with carriage returns.
        seen = (" ".join(line.rpartition("\r")[2].split()) for line in text.split("\n"))
        if re.fullmatch(pattern, "".join(f"{line}\n" for line in seen if line)):
            return True
    return False


def commands(code, prompt):
    """Each command, which may take several lines, and the output shown below it."""
    found, command = [], ""
    for line in code.splitlines(keepends=True):
        if not command and not line.startswith(prompt):
            found[-1][1].append(line)
            continue
        command += line if command else line.removeprefix(prompt)
        syntax = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
        if not syntax.stderr and not re.search(r"(\\|\||&&)\n$", command):
            found.append((command.replace("\\\n", ""), []))
            command = ""
    assert not command, f"unfinished command: {command}"
    return found


def run_command(command):
    """Plain calls of our commands stay in this process, which saves their imports."""
    plain = not re.search(r"[|&;<>$`*]", QUOTED.sub("", command).partition(" #")[0])
    name, *arguments = (plain and shlex.split(command, comments=True)) or [""]
    if name == "cd":
        os.chdir(*arguments)
    elif name == "vgnsl" and not {"--help", "--version"} & {*arguments}:
        assert main(arguments) == 0, command
    elif name == "allennlp":
        run_allennlp(arguments)
    else:
        subprocess.run(["bash", "-eo", "pipefail", "-c", command], check=True)


def run_allennlp(arguments):
    from allennlp.commands import main as allennlp_main

    if arguments[0] == "train":
        given = [b for a, b in zip(arguments, arguments[1:]) if a in ("-o", "--overrides")]
        arguments += ["-o", " + ".join([*given, '{"trainer.num_epochs": 1}'])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["allennlp", *arguments])
        # Training takes these over and doesn't give them back.
        patch.setattr(logging.root, "handlers", [])
        patch.setattr(logging.root, "level", logging.root.level)
        patch.setattr(sys, "excepthook", sys.excepthook)
        allennlp_main()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    assert main(["init", "."]) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, project, capfd):
    run_page(page.read_text("utf-8"), capfd)


@pytest.mark.parametrize(
    "block",
    [
        "```python\nassert 1 == 2\n```",
        "```python\n>>> 1 + 1\n3\n```",
        "```sh\nvgnsl parse missing.txt\n```",
        "```sh\ntrue\nfalse | \\\n  cat\n```",
        "```console\n$ echo 'a\nb'\nc...\n```",
        "```console\n$ echo 'a\nb'\nb\na\n```",
        "```console\n$ echo 'a\nb'\na\n```",
    ],
)
def test_a_wrong_example_fails_unless_it_is_marked(block, capfd):
    with pytest.raises((AssertionError, subprocess.CalledProcessError)):
        run_page(block, capfd)
    run_page(f"<!-- not run: it is wrong -->\n{block}", capfd)


@pytest.mark.parametrize("page", sorted({*PAGES, *ROOT.glob("*.md")}), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    broken = []
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_public_interface_is_listed():
    from allennlp.common import Registrable

    from vgnsl_plugin import cli, components
    from vgnsl_plugin.parsers.registry import KINDS

    api = (ROOT / "docs/api.md").read_text("utf-8")
    listed = set(re.findall(r"`(vgnsl_plugin\.[\w.]+)", api))
    listed -= NOT_IMPORTABLE
    assert all(callable(pkgutil.resolve_name(name)) for name in listed)
    used = {f"vgnsl_plugin.{name}" for name in vgnsl_plugin.__all__}
    for page in PAGES:
        imports = re.findall(r"from (vgnsl_plugin\S*) import (.*)", page.read_text("utf-8"))
        used |= {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    classes = {f"vgnsl_plugin.components.{name}" for name in components.__all__}
    assert used - classes <= listed

    names = [*components.__all__, *KINDS, *(f"vgnsl {name}" for name in cli._SUBCOMMANDS)]
    for registry in Registrable._registry.values():
        names += [k for k, (cls, _) in registry.items() if cls.__module__.startswith("vgnsl_")]
    assert [name for name in names if f"`{name}`" not in api] == []


def test_every_public_function_names_its_arguments_and_has_an_example():
    api = (ROOT / "docs/api.md").read_text("utf-8")
    listed = set(re.findall(r"`(vgnsl_plugin\.[\w.]+)", api)) - NOT_IMPORTABLE
    lacking = []
    for name in sorted(listed):
        if inspect.isfunction(function := pkgutil.resolve_name(name)):
            wanted = [*inspect.signature(function).parameters, ">>> "]
            lacking += [(name, part) for part in wanted if part not in function.__doc__]
    assert lacking == []


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(ROOT.glob("vgnsl_plugin/**/*.py")) if b">>> " in path.read_bytes()],
    ids=lambda path: path.stem,
)
def test_docstrings(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # examples may write files
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    failed, attempted = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert attempted and not failed
