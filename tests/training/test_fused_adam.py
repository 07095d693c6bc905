"""The fused optimiser against torch's."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from vgnsl_plugin.components import (
    FusedAdam,
)
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding


@pytest.mark.parametrize("max_grad_norm", [None, 0.5])
@pytest.mark.parametrize("sparse", [False, True])
def test_fused_adam_equals_clipping_and_adam(sparse, max_grad_norm):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(7, 7) for _ in range(3)]
    plain = torch.nn.Sequential(torch.nn.Embedding(20, 7), *layers, torch.nn.Linear(7, 3))
    fused = deepcopy(plain)
    fused[0].sparse = sparse
    settings = {"lr": 0.05, "betas": (0.75, 0.99)}
    adam = torch.optim.Adam(plain.parameters(), **settings)
    ours = FusedAdam(list(fused.named_parameters()), max_grad_norm=max_grad_norm, **settings)
    for step in range(25):
        if step == 10:  # the state moves to new memory, and then the weights do
            ours.load_state_dict(deepcopy(ours.state_dict()))
        for parameter in fused.parameters() if step == 15 else ():
            parameter.data = parameter.data.clone()
        ids = torch.randint(20, (6,))
        for network, optimizer in ((plain, adam), (fused, ours)):
            optimizer.zero_grad()
            network(ids).square().sum().backward()
        if max_grad_norm:
            torch.nn.utils.clip_grad_norm_(plain.parameters(), max_grad_norm)
        adam.step()
        ours.step()
    for expected, actual in zip(plain.parameters(), fused.parameters()):
        np.testing.assert_allclose(actual.detach(), expected.detach(), atol=1e-5)
        for name, value in adam.state[expected].items():
            np.testing.assert_allclose(ours.state[actual][name], value, rtol=1e-3, atol=1e-5)


def test_lazy_adam_is_adam_whenever_the_weights_are_read():
    torch.manual_seed(0)
    plain = WordEmbedding(40, 7)
    lazy = deepcopy(plain)
    adam = torch.optim.Adam(plain.parameters(), lr=0.05)
    ours = FusedAdam(list(lazy.named_parameters()), lr=0.05, lazy=True)
    ours.use_sparse_gradients(lazy)
    for step in range(120):
        ids, outputs = torch.randint(40, (2, 2)), []
        for network, optimizer in ((plain, adam), (lazy, ours)):
            optimizer.param_groups[0]["lr"] = 0.05 if step < 50 else 0.01
            optimizer.zero_grad()
            outputs.append(network(ids))
            (outputs[-1] - 9).square().sum().backward()
            optimizer.step()
        np.testing.assert_allclose(*(output.detach() for output in outputs), atol=1e-4)
    assert (lazy.weight - plain.weight).abs().max() > 0.01
    saved, expected = deepcopy(ours.state_dict()["state"][0]), adam.state_dict()["state"][0]
    for name in ("exp_avg", "exp_avg_sq"):
        np.testing.assert_allclose(saved[name], expected[name], rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(lazy.state_dict()["weight"], plain.weight.detach(), atol=1e-4)
