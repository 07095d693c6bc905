"""An edit to the source of any equation is what trains, and what parses afterwards."""

import json
import shutil
from functools import partial

import pytest
import torch

from tests.conftest import ROOT
from tests.support.commands import allennlp, import_from, metrics_of, train
from tests.support.interruptions import weights
from tests.support.vgnsl import build, loader_of
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.systems.vgnsl import easy_first, matcher
from vgnsl_plugin.training.models.image_projection import ImageProjection, unit

BRIEF = {"dataset_reader.max_instances": 130, "trainer.num_epochs": 2}
STEPS_ASIDE = "trains in plain torch"


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A copy of the package, with a run from before any edit."""
    folder = tmp_path_factory.mktemp("copy")
    package = ROOT / "vgnsl_plugin"
    shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("bundled"))
    (folder / "fixtures").symlink_to(ROOT / "fixtures")
    assert STEPS_ASIDE not in train_in(folder, folder / "unedited").output
    return folder


def train_in(copy, run):
    return train(run, BRIEF, cwd=copy, before=partial(import_from, copy))


@pytest.fixture
def edit(copy):
    def replace(name, old, new):
        path = copy / "vgnsl_plugin/systems/vgnsl" / name
        originals[path] = source = path.read_text("utf-8")
        assert source.count(old) == 1
        path.write_text(source.replace(old, new), "utf-8")

    originals = {}
    yield replace
    for path, source in originals.items():
        path.write_text(source, "utf-8")


@pytest.mark.parametrize(
    ("name", "old", "new", "steps_aside", "changes"),
    [
        ("reinforce.py", "Equation 3,", "Equation three,", False, False),
        ("reinforce.py", ".concreteness / (", ".concreteness * (", False, True),
        ("hinges.py", "negative - margin).clip", "negative - margin / 2).clip", True, True),
    ],
    ids=["a docstring", "the reward", "equation 1"],
)
def test_an_edit_changes_the_weights(copy, edit, tmp_path, name, old, new, steps_aside, changes):
    edit(name, old, new)
    assert (STEPS_ASIDE in train_in(copy, tmp_path / "run").output) == steps_aside
    assert (weights(tmp_path / "run") != weights(copy / "unedited")) == changes
    assert load_parser(tmp_path / "run").kind == "vgnsl"


def test_a_parser_from_edited_code_is_refused_by_other_code(copy, edit, tmp_path):
    edit("easy_first.py", "return unit(left + right)", "return unit(left - 3 * right)")
    assert STEPS_ASIDE in train_in(copy, tmp_path / "run").output
    archive, scores = tmp_path / "run/model.tar.gz", tmp_path / "scores.json"
    arguments = "evaluate", archive, "fixtures/demo/dev_trees.txt", "--output-file", scores
    allennlp(*arguments, cwd=copy, before=partial(import_from, copy))
    assert (
        json.loads(scores.read_text())["f1"] == metrics_of(tmp_path / "run")["best_validation_f1"]
    )
    with pytest.raises(InputError, match="was trained with other code"):
        load_parser(archive)


@pytest.fixture(scope="module")
def vocab():
    return loader_of()[1]


def leaky_score(self, left, right):
    units = self.hidden(torch.cat([left, right], dim=-1))
    return self.output(torch.nn.functional.leaky_relu(units)).squeeze(-1)


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (easy_first, "combine", lambda left, right: unit(unit(left) + unit(right))),
        (easy_first, "combine", lambda left, right: left + right),
        (easy_first.MlpParser, "score", leaky_score),
    ],
)
def test_a_changed_parser_is_the_one_that_is_stored(vocab, monkeypatch, owner, name, changed):
    monkeypatch.setattr(owner, name, changed)
    model = build(vocab)
    assert not model.compiled and model.parser.kind == "vgnsl_torch"
    tokens, size = model.words.words[:20], model.words.size
    ids = torch.tensor([[size, *map(model.words.__getitem__, tokens), size + 1]])
    root = model.easy_first(model.embedding(ids), torch.tensor([22])).parents[0, -1]
    _, (found,), _ = model.parser.parse_with_vectors([tokens], "root")
    assert found == pytest.approx(unit(root).detach().numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (matcher, "concreteness_term", lambda p, n, margin: 1.01 * (p - n - margin).relu()),
        (matcher, "abstractness_term", lambda p, n, margin: (n - p + margin).relu() ** 2),
        (matcher, "abstractness_term", lambda p, n, margin: (n.detach() - p + margin).relu()),
        (matcher.Matcher, "similarity", lambda _, phrases, images: phrases @ images.T / 0.9),
        (matcher.Matcher, "word_loss", lambda _, ids, words, images: words.square().mean()),
    ],
)
def test_the_kernels_step_aside_for_a_changed_loss(vocab, monkeypatch, owner, name, changed):
    monkeypatch.setattr(owner, name, changed)
    model = build(vocab)
    assert not model.compiled and model.parser.kind == "vgnsl"


@pytest.mark.parametrize(("dim", "hidden"), [(2, 1), (8, 4), (33, 16), (96, 32), (512, 128)])
@pytest.mark.parametrize("margin", [0, 0.2, 2])
def test_the_papers_parts_are_compiled_and_draw_no_random_number(vocab, dim, hidden, margin):
    states = []
    for compiled in (True, False):
        keys = {"embedding_dim": dim, "hidden_dim": hidden, "margin": margin, "compiled": compiled}
        assert build(vocab, **keys).compiled == compiled
        states.append(torch.get_rng_state())
    assert torch.equal(*states)


def test_a_changed_projection_is_the_one_that_grounds(vocab, monkeypatch):
    monkeypatch.setattr(ImageProjection, "forward", lambda self, x: unit(self.projection(x).tanh()))
    model = build(vocab)
    features = torch.randn(3, model.feature_width)
    assert model.compiled and "image_weight" not in model.parser.arrays
    found = model.parser.grounding.encode(features.numpy())
    assert found == pytest.approx(model.matcher(features).detach().numpy())
