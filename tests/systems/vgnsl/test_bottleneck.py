"""Kojima et al.'s simplified parsers, and the sizes that are easily taken for them."""

import pytest
import torch
from allennlp.common.checks import ConfigurationError

from tests.support.commands import SMALL, predict, train
from vgnsl_plugin import load_parser
from vgnsl_plugin.systems.vgnsl.agreement import step_agrees
from vgnsl_plugin.systems.vgnsl.bottleneck import BottleneckParser
from vgnsl_plugin.systems.vgnsl.easy_first import unit
from vgnsl_plugin.systems.vgnsl.matcher import Matcher

FEW = SMALL | {"dataset_reader.max_instances": 200, "trainer.num_epochs": 1}
VARIANTS = [(1, "ws", "mean"), (2, "ws", "mean"), (1, "mean", "max"), (1, "mean_hi", "mean")]


@pytest.mark.parametrize(("dim", "score_fn", "combine_fn"), VARIANTS)
def test_the_tags_choose_and_the_full_vectors_follow(dim, score_fn, combine_fn):
    torch.manual_seed(0)
    parser = BottleneckParser(16, 32, dim, score_fn, combine_fn)
    words, lengths = torch.randn(3, 9, 16), torch.tensor([9, 4, 7])
    found = parser(words, lengths)
    fixed = {"mean": [0.5, 0.5], "mean_hi": [1.0, 20.0]}.get(score_fn)
    weights = torch.tensor(fixed) if fixed else parser.output.weight[0]
    assert parser.output.weight.requires_grad == (score_fn == "ws")
    for row, length in enumerate(lengths):
        vectors, tags = list(words[row, :length]), list(parser.tag(words[row, :length]))
        for step in range(length - 1):
            scores = torch.stack([weights @ torch.cat(pair) for pair in zip(tags, tags[1:])])
            pair = slice(best := int(scores.argmax()), best + 2)
            both = torch.stack(tags[pair])
            tags[pair] = [both.mean(0) if combine_fn == "mean" else both.amax(0)]
            vectors[pair] = [unit(sum(vectors[pair]))]
            assert found.positions[row, step] == best
            torch.testing.assert_close(found.parents[row, step], vectors[best])
            expected = scores.log_softmax(0)[best]
            torch.testing.assert_close(found.log_probabilities[row, step], expected)
    assert step_agrees(parser, Matcher(5, 16), 16)


def test_a_fixed_score_needs_one_dimension():
    with pytest.raises(ConfigurationError, match="score_fn must be 'ws', not 'mean'"):
        BottleneckParser(16, 32, 2, "mean")


def test_the_config_trains_in_the_kernels_and_its_archive_parses(tmp_path):
    settings = FEW | {"data_loader.batches_per_epoch": 3}
    assert "plain torch" not in train(tmp_path / "run", settings, config="kojima_hi").output
    archive, tokens = tmp_path / "run/model.tar.gz", ["A", "dog", "sits", "in", "a", "park"]
    parser = load_parser(archive)
    assert parser.arrays["negative_images"].shape[1] == 32  # the image space is not shrunk
    (output,) = predict(archive, [{"tokens": tokens}], tmp_path)
    assert output["trees"] == str(parser.parse([tokens])[0])


def test_one_dimension_is_compiled_and_points_to_the_bottleneck(tmp_path):
    output = train(tmp_path, FEW | {"model.embedding_dim": 1}).output
    assert "differs from the paper's" not in output and "kojima.jsonnet" in output
    assert torch.tensor(load_parser(tmp_path).arrays["embedding"]).isfinite().all()


@pytest.mark.parametrize("layers", [0, -1])
def test_a_scorer_without_a_hidden_layer_is_refused(tmp_path, layers):
    parser = {"type": "mlp", "num_layers": layers}
    done = train(tmp_path, FEW | {"model.parser": parser}, check=False)
    wanted = f"model.parser.num_layers must be at least 1, not {layers}"
    assert done.status == 1 and done.output.strip().endswith(wanted)
