"""A user's mistake gets a message, and a fault of ours keeps its traceback."""

import pytest

from vgnsl_plugin import InputError
from vgnsl_plugin.cli import main


def failing_with(error, monkeypatch):
    def run(arguments):
        raise error

    monkeypatch.setattr("vgnsl_plugin.cli.init.run", run)
    return main(["init", "unused"])


def test_mistakes_get_one_message(monkeypatch, capsys):
    checks, jsonnet = map(pytest.importorskip, ["allennlp.common.checks", "_jsonnet"])
    with pytest.raises(RuntimeError) as bad_syntax:
        jsonnet.evaluate_snippet("a.jsonnet", "{a: }")
    for error, message in [
        (bad_syntax.value, "a.jsonnet:1:5"),
        (checks.ConfigurationError("key 'size' is required"), "key 'size' is required"),
        (InputError("a\x1b[2J.txt", "is empty"), "a\ufffd[2J.txt: is empty"),
        (MemoryError(), "not enough memory"),
    ]:
        assert failing_with(error, monkeypatch) == 1
        printed = capsys.readouterr().err
        assert printed.startswith("vgnsl: error: ") and message in printed


def test_a_bug_is_not_hidden(monkeypatch):
    with pytest.raises(KeyError):
        failing_with(KeyError("a"), monkeypatch)
