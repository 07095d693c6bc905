"""VG-NSL's parts on their own, the oracle's numbers, and a loader of the demo corpus."""

import json
from types import SimpleNamespace

import numpy as np
import torch
from allennlp.common import Params
from allennlp.models import Model
from torch.nn.utils.rnn import pad_sequence

from tests.conftest import FIXTURES
from vgnsl_plugin.components import CaptionLoader, CaptionVocabulary, ImageCaptionReader
from vgnsl_plugin.systems.vgnsl.easy_first import MlpParser
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.reinforce import Merges, Reinforce
from vgnsl_plugin.systems.vgnsl.steps import compiled_step, readable_step

ORACLE = json.loads((FIXTURES / "oracle" / "training_step.json").read_text())
DEV = str(FIXTURES / "demo" / "dev_caps.txt")


def loader_of(seed=1, **options):
    torch.manual_seed(seed)
    loader = CaptionLoader.from_reader(ImageCaptionReader(), DEV, **options)
    vocab = CaptionVocabulary.from_captions(loader.iter_instances())
    loader.index_with(vocab)
    return loader, vocab


def build(vocab, **keys):
    torch.manual_seed(0)
    keys = {"type": "vgnsl", "embedding_dim": 24, "hidden_dim": 9, **keys}
    return Model.from_params(Params(keys), vocab=vocab)


class System(torch.nn.Module):
    dtype = torch.float32

    def __init__(self, words=14, dim=8, hidden=5, width=6):
        super().__init__()
        self.embedding = WordEmbedding(words, dim)
        self.parser = MlpParser(dim, hidden)
        self.encoder = Matcher(width, dim, normalise_features=False)

    def named(self, pick):
        left, right = pick(self.parser.hidden.weight).chunk(2, dim=1)
        return {
            "embedding": pick(self.embedding.weight),
            "score_left": left,
            "score_right": right,
            "score_bias": pick(self.parser.hidden.bias),
            "score_out": pick(self.parser.output.weight)[0],
            "image_weight": pick(self.encoder.projection.weight),
            "image_bias": pick(self.encoder.projection.bias),
        }

    def configure(self, objective="released", margin=0.2, head_initial_weight=0):
        self.encoder.objective, self.encoder.margin = objective, margin
        self.reinforce = Reinforce(head_initial_weight)

    def by_torch(self, ids, features, draws):
        return self.rewarded(readable_step(*self.parts(), ids, self.encoder(features), draws))

    def by_kernels(self, ids, features, draws):
        images = self.encoder(features)
        return self.rewarded(compiled_step(*self.parts(), ids, images, draws, self.dtype))

    def parts(self):
        return self.parser, self.encoder, self.embedding

    def rewarded(self, step):
        (_, concreteness, right, left), batch = step.matching, len(step.positions)
        merges = Merges(concreteness, left, right, step.positions, [], "initial")
        rewards = self.reinforce.reward(merges).detach()
        matching = step.matching.loss / batch
        policy = self.reinforce.policy_loss(step.log_probabilities, rewards) / batch
        losses = {"matching_loss": matching, "policy_loss": policy, "loss": matching + policy}
        return SimpleNamespace(**step._asdict(), **losses, rewards=rewards)

    def step(self, implementation, captions, images, draws=None, **options):
        self.zero_grad()
        device = self.embedding.weight.device
        ids = pad_sequence([torch.tensor(caption) for caption in captions], batch_first=True)
        self.configure(**options)
        method = getattr(self, implementation)
        step = method(ids.to(device), torch.as_tensor(images).to(device), draws)
        step.loss.backward()
        return step, self.named(lambda parameter: parameter.grad.clone())


def oracle_system():
    system = System()
    for name, tensor in system.named(lambda parameter: parameter.data).items():
        tensor.copy_(torch.tensor(ORACLE["weights"][name]))
    return system


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual.detach().cpu(), expected, atol=tolerance, rtol=0)


def check_against_oracle(system, implementation, case):
    step, gradients = system.step(
        implementation,
        ORACLE["captions"],
        ORACLE["images"],
        margin=ORACLE["margin"],
        head_initial_weight=case["head_initial_weight"],
    )
    for row, merges in enumerate(case["merges"]):
        assert step.positions[row, : len(merges)].tolist() == merges
        close(step.log_probabilities[row, : len(merges)], case["log_probabilities"][row])
        close(step.rewards[row, : len(merges)], case["rewards"][row])
    for name in ("matching_loss", "policy_loss", "loss"):
        close(getattr(step, name), case[name])
    assert gradients.keys() == case["gradients"].keys()
    for name, expected in case["gradients"].items():
        close(gradients[name], expected)
