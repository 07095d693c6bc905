import json
from types import SimpleNamespace

import pytest

from tests.conftest import FIXTURES, ROOT
from vgnsl_plugin import InputError, installation
from vgnsl_plugin.cli import main


def names(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


def test_a_project_has_what_a_checkout_has_and_loses_nothing(tmp_path, capsys, monkeypatch):
    config = tmp_path / "training_configs/vgnsl_hi.jsonnet"
    config.parent.mkdir()
    config.write_text("mine")
    (tmp_path / ".allennlp_plugins").write_text("my_plugin")
    monkeypatch.setattr("vgnsl_plugin.cli.init.find_spec", lambda name: None)
    for _ in range(2):
        assert main(["init", str(tmp_path)]) == 0
        out = capsys.readouterr().out
        assert out.count("Kept") == 1 and str(config) in out and "[train]" in out
    assert config.read_text() == "mine"
    assert (tmp_path / ".allennlp_plugins").read_text() == "my_plugin\nvgnsl_plugin.components\n"
    assert names(config.parent) == names(ROOT / "training_configs")
    assert names(tmp_path / "fixtures/demo") == names(FIXTURES / "demo")
    assert main(["init", str(config)]) == 1
    assert "is a file" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "file:///a.whl"}, 'install "vgnsl_plugin[train] @ file:///a.whl"'),
        ({"url": "file:///a", "vcs_info": {"vcs": "git", "commit_id": "f0"}}, "/localhost/a@f0"),
        ({"url": "file:///a", "dir_info": {"editable": True}}, 'install -e "file:///a[train]"'),
        ({}, "<wheel or git URL>"),
    ],
)
def test_a_missing_requirement_gives_the_install_lines(monkeypatch, origin, expected):
    installed = [SimpleNamespace(read_text=lambda name: json.dumps(origin))]
    monkeypatch.setattr(installation.metadata, "distributions", lambda name: installed)
    installation.require("training", "json")
    with pytest.raises(InputError, match="training: needs not_installed,") as raised:
        installation.require("training", "json", "not_installed")
    assert expected in str(raised.value)
    assert "--no-deps allennlp==2.10.1" in str(raised.value)
