"""Both implementations against the authors' numbers, the printed equations and each other."""

import json

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from tests.conftest import FIXTURES
from vgnsl_plugin.systems.vgnsl.compiled_images import Projected
from vgnsl_plugin.systems.vgnsl.compiled_step import CompiledStep
from vgnsl_plugin.systems.vgnsl.easy_first import MlpParser, unit
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.reinforce import Reinforce

ORACLE = json.loads((FIXTURES / "oracle" / "training_step.json").read_text())
IMPLEMENTATIONS = ["by_torch", "by_kernels", "by_kernels_from_vectors"]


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
        lengths, images = (ids != 0).sum(dim=1), self.encoder(features)
        derivation = self.parser(self.embedding(ids), lengths, draws)
        return self.reinforce(derivation, self.encoder.match(derivation, lengths, images))

    def compiled(self):
        return CompiledStep(self.embedding, self.parser, self.encoder, self.reinforce, self.dtype)

    def by_kernels(self, ids, features, draws):
        return self.compiled()(ids, Projected(self.encoder, features), draws)

    def by_kernels_from_vectors(self, ids, features, draws):
        return self.compiled()(ids, self.encoder(features), draws)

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


@pytest.mark.parametrize("implementation", IMPLEMENTATIONS)
@pytest.mark.parametrize("case", ORACLE["cases"], ids=["plain", "head-initial"])
def test_reproduces_the_oracle(implementation, case):
    check_against_oracle(oracle_system(), implementation, case)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_reproduces_the_oracle_on_a_gpu():
    check_against_oracle(oracle_system().cuda(), "by_torch", ORACLE["cases"][1])


@pytest.mark.skipif(torch.__version__ < "2", reason="the meta device is incomplete")
@pytest.mark.parametrize("objective", ["released", "printed"])
def test_torch_path_never_reads_a_value_back(objective):
    # Tensors on the meta device have no values, so any synchronisation would raise.
    system, draws = System().to("meta"), torch.rand(6, 9, device="meta")
    step, _ = system.step(
        "by_torch", ORACLE["captions"], ORACLE["images"], draws, objective=objective
    )
    assert step.loss.is_meta and step.rewards.shape == (6, 8)


def literal_printed_objective(system, merges, margin, weight):
    images = system.encoder(torch.tensor(ORACLE["images"]))
    constituents, made = [], []
    for caption, positions in zip(ORACLE["captions"], merges):
        row = [system.embedding.weight[word] for word in caption]
        constituents.append(list(row))
        made.append([])
        for j in positions:
            scores = torch.stack(
                [system.parser.score(unit(a), unit(b)) for a, b in zip(row, row[1:])]
            )
            parent = (row[j] + row[j + 1]) / (row[j] + row[j + 1]).norm()
            made[-1].append((parent, row[j + 1], scores.log_softmax(0)[j]))
            constituents[-1].append(parent)
            row[j : j + 2] = [parent]

    def m(c, v):
        return c @ v / c.norm() / v.norm()

    def gaps(z, i):
        others = [k for k in range(len(images)) if k != i]
        rivals = [m(c, images[i]) for k in others for c in constituents[k]]
        return m(z, images[i]) - torch.stack(rivals + [m(z, images[k]) for k in others])

    def abstract(z, i):
        return (margin - gaps(z, i)).relu().sum()

    loss = sum(abstract(c, i) for i, own in enumerate(constituents) for c in own)
    rewards = []
    for i, steps in enumerate(made):
        rewards.append([])
        for parent, right, log_probability in steps:
            concrete = (gaps(parent, i) - margin).relu().sum()
            rewards[-1].append((concrete / (weight * abstract(right, i) + 1)).item())
            loss = loss - log_probability * rewards[-1][-1]
    return loss / len(images), rewards


@pytest.mark.parametrize("implementation", IMPLEMENTATIONS)
@pytest.mark.parametrize("weight", [0, 20])
def test_printed_objective_equals_a_loop_over_its_equations(implementation, weight):
    system = oracle_system()
    loss, rewards = literal_printed_objective(system, ORACLE["cases"][0]["merges"], 0.2, weight)
    loss.backward()
    expected = system.named(lambda parameter: parameter.grad.clone())
    step, gradients = system.step(
        implementation,
        ORACLE["captions"],
        ORACLE["images"],
        objective="printed",
        head_initial_weight=weight,
    )
    assert step.loss.item() == pytest.approx(loss.item(), rel=1e-5)
    for row, values in enumerate(rewards):
        close(step.rewards[row, : len(values)], values, 1e-4)
    for name in expected:
        close(gradients[name], expected[name], 2e-4)


@pytest.mark.parametrize("objective", ["released", "printed"])
@pytest.mark.parametrize("threads", [1, 2, 3], indirect=True)
@pytest.mark.parametrize("seed", range(6))
def test_implementations_agree_on_sampled_trees(objective, threads, seed):
    torch.manual_seed(seed)
    system, batch = System(30, 19, 11, 7), [1, 2, 9][seed % 3]
    system.parser.output.weight.data *= 10
    if seed % 2:
        system.embedding = WordEmbedding(30, 19, frozen_dim=6)
        system.encoder.normalise_features = True
        for tensor in (
            system.embedding.frozen,
            system.encoder.mean,
            system.encoder.projection.bias,
        ):
            tensor.data.normal_()
    captions = [torch.randint(1, 30, (int(n),)).tolist() for n in torch.randint(2, 15, (batch,))]
    inputs = captions, torch.randn(batch, 7), torch.rand(batch, 15)
    (plain, expected), *others = (
        system.step(name, *inputs, objective=objective, head_initial_weight=3)
        for name in IMPLEMENTATIONS
    )
    for fast, gradients in others:
        assert torch.equal(plain.positions, fast.positions)
        assert fast.loss.item() == pytest.approx(plain.loss.item(), rel=1e-5, abs=1e-6)
        for name in expected:
            close(gradients[name], expected[name], 1e-5 * (1 + expected[name].abs().max().item()))


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_steps_may_be_weighted_and_differentiated_later_and_twice(threads):
    torch.manual_seed(0)
    system, results = System(30, 19, 11, 7), []
    system.configure()
    step = system.compiled()
    shapes = (3, 5), (9, 12), (4, 6)
    batches = [(torch.randint(1, 30, s), torch.randn(s[0], 7), torch.rand(s)) for s in shapes]
    for method in (
        system.by_torch,
        lambda ids, x, draws: step(ids, Projected(system.encoder, x), draws),
    ):
        system.zero_grad()
        loss = sum(weight * method(*batch).loss for weight, batch in zip((0.5, 1, -3), batches))
        loss.backward(retain_graph=True)
        loss.backward()
        results.append(system.named(lambda parameter: parameter.grad.clone()))
    for name, expected in results[0].items():
        close(results[1][name], expected, 1e-5 * (1 + expected.abs().max().item()))


def test_what_does_not_fit_the_kernels_is_refused():
    system = System()
    with pytest.raises(IndexError, match="beyond the embedding"):
        system.step("by_kernels", [[1, 14]], torch.randn(1, 6))
    for name in IMPLEMENTATIONS[1:]:
        with pytest.raises(ValueError, match=r"\(2, 8\), not \(1, 8\)"):
            system.step(name, [[1, 13]], torch.randn(2, 6))
    widths = [Projected.takes(system.encoder, torch.randn(1, width)) for width in (5, 6, 7)]
    assert widths == [False, True, False]


def sampled_step(**attributes):
    torch.manual_seed(0)
    system = System(30, 32, 16, 7)
    vars(system).update(attributes)
    captions = [torch.randint(1, 30, (int(n),)).tolist() for n in torch.randint(2, 15, (10,))]
    return system.step("by_kernels", captions, torch.randn(10, 7), torch.rand(10, 15), margin=0.02)


@pytest.mark.parametrize("threads", [1, 2], indirect=True)
def test_bfloat16_gives_nearly_the_same_gradients(threads):
    (exact, expected), (rounded, gradients) = sampled_step(), sampled_step(dtype=torch.bfloat16)
    assert 0 < abs(rounded.loss.item() / exact.loss.item() - 1) < 0.01
    for name in expected:
        assert (gradients[name] - expected[name]).norm() < 0.1 * expected[name].norm()


@pytest.mark.parametrize("threads", [2, 3], indirect=True)
def test_the_gradients_do_not_depend_on_which_thread_takes_a_part(threads):
    _, expected = sampled_step()
    for _ in range(30):
        _, gradients = sampled_step()
        assert all(torch.equal(gradients[name], expected[name]) for name in expected)


@pytest.mark.skipif(torch.__version__ < "2.2", reason="no float16 autocast on a CPU")
def test_autocast_to_another_type_changes_only_the_rounding():
    exact, _ = sampled_step()
    with torch.autocast("cpu", torch.float16):
        rounded, _ = sampled_step(dtype=torch.bfloat16)
    assert rounded.loss.item() == pytest.approx(exact.loss.item(), rel=0.01)


def test_image_vectors_may_be_bfloat16():
    system, ids = oracle_system(), torch.tensor([[1, 2, 3], [4, 5, 6]])
    system.configure()
    images = unit(torch.randn(2, 8)).bfloat16().requires_grad_()
    loss, expected = (system.compiled()(ids, x, None).loss for x in (images, images.float()))
    assert loss == expected
    assert torch.equal(*(torch.autograd.grad(value, images)[0] for value in (loss, expected)))


def test_merges_are_sampled_from_the_softmax():
    torch.manual_seed(0)
    system, caption, count = oracle_system(), ORACLE["captions"][2], 1000
    evenly = ((torch.arange(count) + 0.5) / count)[:, None].repeat(1, len(caption))
    step, _ = system.step("by_kernels", [caption] * count, torch.randn(count, 6), evenly)
    words = unit(system.embedding.weight[caption])
    expected = system.parser.score(words[:-1], words[1:]).softmax(0).detach()
    close(torch.bincount(step.positions[:, 0], minlength=len(expected)) / count, expected, 2e-3)
