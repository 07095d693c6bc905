"""A published name trains the published method, and our guides have names of their own."""

import signal
from functools import partial

import pytest
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive

import vgnsl_plugin.components  # noqa: F401
from tests.conftest import FIXTURES, ROOT
from tests.support.commands import train
from tests.support.interruptions import STEP, die_at, weights
from vgnsl_plugin import Tree, load_parser
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.training.data.fields import FEATURE_WIDTH
from vgnsl_plugin.training.trainer.collapse import collapse_metrics

NAMES = ["prpn", "compound_pcfg", "vc_pcfg"]


def model_of(settings):
    vocab = Vocabulary()
    vocab.add_tokens_to_namespace(["a"], "tokens")
    vocab.add_token_to_namespace("3", FEATURE_WIDTH)
    return Model.from_params(Params(settings | {"embedding_dim": 4}), vocab=vocab)


def settings_of(name):
    return Params.from_file(ROOT / f"training_configs/{name}.jsonnet").params["model"]


@pytest.mark.parametrize("name", NAMES)
def test_only_the_guided_config_is_guided(name):
    for model in (model_of({"type": name}), model_of(settings_of(name))):
        assert model._guided_steps == 0 and getattr(model, "_joined_captions", 1) == 1
        assert f"training_configs/{name}_guided.jsonnet" in model.collapse_cause()
    guided = model_of(settings_of(f"{name}_guided"))
    assert guided._guided_steps == (50 if name == "prpn" else 200)
    assert "guided" not in guided.collapse_cause()


@pytest.mark.parametrize("name", NAMES)
def test_a_guided_archive_of_the_release_loads(name):
    path = FIXTURES / f"formats/archive-v1/{name}.tar.gz"
    archive, tokens = load_archive(path), [["A", "dog", "sits", "in", "a", "park", "."]]
    assert archive.model._guided_steps == (50 if name == "prpn" else 200)
    assert archive.model.parser.parse(tokens)[0].spans == load_parser(path).parse(tokens)[0].spans


def test_a_run_resumed_within_its_guide_is_guided_no_longer(tmp_path):
    settings = {
        "dataset_reader.max_instances": 48,
        "data_loader.batch_size": 8,
        "model.embedding_dim": 8,
        "model.guided_steps": 4,
        "trainer.num_epochs": 1,
        "trainer.checkpointer.save_every_num_batches": 1,
    }
    run = partial(train, overrides=settings, config="prpn_guided")
    run(tmp_path / "unbroken")
    killed = run(tmp_path / "run", before=partial(die_at, *STEP, 3), check=False)
    assert killed.status == -signal.SIGKILL
    train(tmp_path / "run", settings, "--recover", config="prpn_guided")
    assert weights(tmp_path / "run") == weights(tmp_path / "unbroken")


class Fixed:
    def __init__(self, spans):
        self.spans = spans

    def parse(self, sentences):
        return [Tree.from_spans(tokens, self.spans) for tokens in sentences]


def test_articles_that_end_phrases_are_a_collapse():
    corpus = Corpus("dev", [["A", "cat", "on", "the", "table", "."]], [0])
    good, inverted = Fixed([(0, 2), (2, 5), (3, 5)]), Fixed([(0, 2), (2, 5), (2, 4)])
    warning = collapse_metrics(inverted, corpus, "Try X.", check_articles=True)["warning"]
    assert "COLLAPSED: it joins 100.0% of the articles" in warning and warning.endswith("Try X.")
    assert "warning" not in collapse_metrics(good, corpus, "", check_articles=True)
    assert "warning" not in collapse_metrics(inverted, corpus, "")
