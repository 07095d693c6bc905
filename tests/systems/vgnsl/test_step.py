"""Both implementations against the authors' numbers, the printed equations and each other."""

import pytest
import torch

from tests.support.vgnsl import ORACLE, System, check_against_oracle, close, oracle_system
from vgnsl_plugin.systems.vgnsl.easy_first import unit
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding

IMPLEMENTATIONS = ["by_torch", "by_kernels"]


@pytest.mark.parametrize("implementation", IMPLEMENTATIONS)
@pytest.mark.parametrize("case", ORACLE["cases"], ids=["plain", "head-initial"])
def test_reproduces_the_oracle(implementation, case):
    check_against_oracle(oracle_system(), implementation, case)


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


@pytest.mark.parametrize("weight", [0, 20])
def test_printed_objective_equals_a_loop_over_its_equations(weight):
    system = oracle_system()
    loss, rewards = literal_printed_objective(system, ORACLE["cases"][0]["merges"], 0.2, weight)
    loss.backward()
    expected = system.named(lambda parameter: parameter.grad.clone())
    step, gradients = system.step(
        "by_torch",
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


@pytest.mark.parametrize("seed", range(6))
def test_implementations_agree_on_sampled_trees(seed):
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
        system.step(name, *inputs, head_initial_weight=3) for name in IMPLEMENTATIONS
    )
    for fast, gradients in others:
        assert torch.equal(plain.positions, fast.positions)
        assert fast.loss.item() == pytest.approx(plain.loss.item(), rel=1e-5, abs=1e-6)
        for name in expected:
            close(gradients[name], expected[name], 1e-5 * (1 + expected[name].abs().max().item()))


def test_steps_may_be_weighted_and_differentiated_later_and_twice():
    torch.manual_seed(0)
    system, results = System(30, 19, 11, 7), []
    system.configure()
    shapes = (3, 5), (9, 12), (4, 6)
    batches = [(torch.randint(1, 30, s), torch.randn(s[0], 7), torch.rand(s)) for s in shapes]
    for method in (system.by_torch, system.by_kernels):
        system.zero_grad()
        loss = sum(weight * method(*batch).loss for weight, batch in zip((0.5, 1, -3), batches))
        loss.backward(retain_graph=True)
        loss.backward()
        results.append(system.named(lambda parameter: parameter.grad.clone()))
    for name, expected in results[0].items():
        close(results[1][name], expected, 1e-5 * (1 + expected.abs().max().item()))


def test_what_does_not_fit_the_kernels_is_refused():
    system = System()
    with pytest.raises(IndexError, match="out of range"):
        system.step("by_kernels", [[1, 14]], torch.randn(1, 6))
    with pytest.raises(ValueError, match="1 captions can't have image vectors of shape"):
        system.step("by_kernels", [[1, 13]], torch.randn(2, 6))


def sampled_step(**attributes):
    torch.manual_seed(0)
    system = System(30, 32, 16, 7)
    vars(system).update(attributes)
    captions = [torch.randint(1, 30, (int(n),)).tolist() for n in torch.randint(2, 15, (10,))]
    return system.step("by_kernels", captions, torch.randn(10, 7), torch.rand(10, 15), margin=0.02)


def test_bfloat16_gives_nearly_the_same_gradients():
    (exact, expected), (rounded, gradients) = sampled_step(), sampled_step(dtype=torch.bfloat16)
    assert 0 < abs(rounded.loss.item() / exact.loss.item() - 1) < 0.01
    for name in expected:
        assert (gradients[name] - expected[name]).norm() < 0.1 * expected[name].norm()


def test_merges_are_sampled_from_the_softmax():
    torch.manual_seed(0)
    system, caption, count = oracle_system(), ORACLE["captions"][2], 1000
    evenly = ((torch.arange(count) + 0.5) / count)[:, None].repeat(1, len(caption))
    step, _ = system.step("by_kernels", [caption] * count, torch.randn(count, 6), evenly)
    words = unit(system.embedding.weight[caption])
    expected = system.parser.score(words[:-1], words[1:]).softmax(0).detach()
    close(torch.bincount(step.positions[:, 0], minlength=len(expected)) / count, expected, 2e-3)
