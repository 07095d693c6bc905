"""A config replaces VG-NSL's parser, matcher or trainer, and the model still works everywhere."""

import io
import json
import tarfile
from copy import deepcopy

import numpy as np
import pytest
import spacy
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.models import load_archive
from allennlp.modules import FeedForward
from torch.nn.utils import prune

from tests.conftest import FIXTURES
from tests.support.commands import SMALL, predict, train
from tests.support.imports import HEAVY, modules_after
from tests.support.vgnsl import build, loader_of
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser, MlpParser
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.reinforce import Reinforce
from vgnsl_plugin.training.data.fields import Batch

TOKENS = ["A", "small", "dog", "sits", "on", "the", "red", "table", "."]


@EasyFirstParser.register("same_as_the_papers")
class Copy(MlpParser):
    """Its spare weight keeps it from the kernels."""

    def __init__(self, embedding_dim: int, hidden_dim: int):
        super().__init__(embedding_dim, hidden_dim)
        self.spare = torch.nn.Parameter(torch.zeros(1))


@EasyFirstParser.register("cosine")
class Cosine(EasyFirstParser):
    def __init__(self, sign: int = 1):
        super().__init__()
        self.sign, self.scale = sign, torch.nn.Parameter(torch.tensor(2.0))

    def score(self, left, right):
        return self.sign * self.scale * (left * right).sum(dim=-1)


@EasyFirstParser.register("unstorable")
class Unstorable(EasyFirstParser):
    def __init__(self, network: FeedForward):
        super().__init__()


@Reinforce.register("unrewarded")
class Unrewarded(Reinforce):
    def reward(self, matching):
        return 0 * matching.concreteness


@Matcher.register("best_region")
class BestRegion(Matcher):
    uses_regions, word_tables = True, ("weights",)

    def __init__(self, vocabulary_size: int, **kwargs):
        super().__init__(**kwargs)
        self.weights = torch.nn.Parameter(torch.ones(vocabulary_size))

    def similarity(self, phrases, images):
        return torch.einsum("...d,brd->...br", phrases, images).amax(dim=-1)

    def word_loss(self, ids, words, images):
        return self.weights[ids].sum()

    def extend_parser(self, parser):
        parser.arrays["word_weights"] = self.weights.detach().numpy()
        return parser


@pytest.fixture(scope="module")
def data():
    loader, vocab = loader_of(batch_size=200)
    return Batch(**next(iter(loader)), extras={}), vocab


@pytest.mark.parametrize(
    "part",
    [{"model.matcher": {"type": "mlp", "width": 20}}, {"model.parser": {"num_layers": 2}}],
    ids=["matcher", "scorer"],
)
def test_a_replaced_part_trains_and_predicts(part, tmp_path):
    train(tmp_path / "run", SMALL | part)
    archive = tmp_path / "run" / "model.tar.gz"
    first, last = (
        json.loads((tmp_path / "run" / f"metrics_epoch_{n}.json").read_text()) for n in (0, 1)
    )
    assert last["training_matching_loss"] < first["training_matching_loss"]
    parser = load_parser(archive)
    image = np.linspace(0, 1, parser.grounding.feature_width).tolist()
    (output,) = predict(archive, [{"tokens": TOKENS, "image": image}], tmp_path)
    assert output["trees"] == str(parser.parse([TOKENS])[0])
    assert len(output["grounding"]) == 2 * len(TOKENS) - 1
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": str(archive)})
    assert next(nlp(" ".join(TOKENS)).sents)._.parse_string == output["trees"]
    if "model.parser" in part:
        assert parser.arrays["scorer.deeper.0.weight"].shape == (16, 16)
        return
    with pytest.raises(InputError, match="allennlp predict"):
        parser.ground(TOKENS, image)
    code = f"import vgnsl_plugin\nvgnsl_plugin.load_parser({str(archive)!r}).parse([['a', 'b']])"
    assert modules_after(code) & HEAVY == {"numba"}


@pytest.mark.parametrize("whole", ["root", "constituents"])
def test_the_torch_parser_equals_the_compiled_one(data, whole):
    batch, vocab = data
    sentences = [[], ["dog"], *(caption.tokens for caption in batch.captions[:20])]
    ours, theirs = (build(vocab, parser=name).parser for name in ("mlp", "same_as_the_papers"))
    assert (ours.kind, theirs.kind) == ("vgnsl", "vgnsl_torch")
    expected, actual = (p.parse_with_vectors(sentences, whole, True) for p in (ours, theirs))
    assert list(map(str, actual[0])) == list(map(str, expected[0]))
    for vectors, wanted in zip(actual[1:], expected[1:]):
        np.testing.assert_allclose(vectors, wanted, atol=1e-5)


def test_a_stored_scorer_keeps_its_arguments_and_never_names_code(data, tmp_path):
    parser, opposite = (
        build(data[1], parser={"type": "cosine", "sign": n}).parser for n in (-1, 1)
    )
    save_parser(parser, tmp_path)
    loaded, trained, other = (p.parse([TOKENS]) for p in (load_parser(tmp_path), parser, opposite))
    assert loaded[0].spans == trained[0].spans != other[0].spans
    description = tmp_path / "parser.json"
    description.write_text(description.read_text().replace('"cosine"', f'"{__name__}.Cosine"'))
    with pytest.raises(InputError, match="needs the pair scorer .*Cosine"):
        load_parser(tmp_path)


def test_a_scorer_that_cannot_be_stored_is_refused_at_the_start(data):
    network = {"input_dim": 2, "num_layers": 1, "hidden_dims": 2, "activations": "relu"}
    with pytest.raises(ConfigurationError, match="JSON values"):
        build(data[1], parser={"type": "unstorable", "network": network})


def test_a_replaced_reward_is_the_one_that_trains(data):
    for name, learns in (("concreteness", True), ("unrewarded", False)):
        model = build(data[1], reinforce=name, margin=0.0)
        assert model.compiled
        model.loss(data[0]).backward()
        assert model.easy_first.output.weight.grad.any() == learns


def test_the_validation_loss_is_deterministic_and_leaves_no_trace(data):
    model, plain = (build(data[1], compiled=compiled).eval() for compiled in (True, False))
    state = torch.get_rng_state()
    with torch.no_grad():
        assert model.loss(data[0]) == model.loss(data[0]) > 0
        assert model.loss(data[0]).item() == pytest.approx(plain.loss(data[0]).item(), rel=1e-5)
    assert torch.equal(state, torch.get_rng_state()) and not model.own_metrics(reset=False)


@pytest.mark.parametrize("name", ["embedding", "matcher.projection"])
def test_a_pruned_part_trains_as_without_kernels(data, name):
    batch, vocab = data
    losses = []
    for compiled in (False, True):
        model = build(vocab, compiled=compiled)
        prune.l1_unstructured(model.get_submodule(name), "weight", 0.3)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(2):
            optimizer.zero_grad()
            (loss := model.loss(batch)).backward()
            optimizer.step()
        losses.append(loss.item())
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)


def test_a_matcher_may_score_regions_add_a_loss_and_store_arrays(data, tmp_path, monkeypatch):
    batch, vocab = data
    features = batch.captions[0].corpus().features

    def twice(self, rows):
        return np.stack([self.take(rows)] * 2, axis=1)

    monkeypatch.setattr(type(features), "take_regions", twice, raising=False)
    model, plain = build(vocab, matcher="best_region"), build(vocab)
    losses = []
    for each in (model, plain):
        torch.manual_seed(0)
        losses.append(each.loss(batch).item())
    # Two copies of the image score as the image does, and each place of a caption adds 1.
    assert losses[0] == pytest.approx(losses[1] + batch.word_ids.size(1) + 2, rel=1e-4)
    vocab = deepcopy(vocab)
    model = build(vocab, matcher="best_region")
    vocab.add_token_to_namespace("zebra", "tokens")
    model.extend_embedder_vocab()
    save_parser(model.parser, tmp_path)
    stored = load_parser(tmp_path)
    assert stored.kind == "vgnsl"
    assert stored.arrays["word_weights"].shape == (plain.words.size + 3,)


def test_an_archive_that_calls_the_matcher_image_encoder_opens():
    path = FIXTURES / "formats/archive-v1/vgnsl.tar.gz"
    with tarfile.open(path) as archive:
        old = torch.load(io.BytesIO(archive.extractfile("weights.th").read()))
    new = load_archive(path).model.state_dict()
    assert len(new) == len(old)
    for name in ("mean", "projection.weight", "projection.bias"):
        assert torch.equal(new[f"matcher.{name}"], old[f"image_encoder.{name}"])
