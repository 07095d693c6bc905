"""What a reward sees, and the two head directions."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from tests.conftest import ROOT
from tests.support.vgnsl import build, loader_of
from vgnsl_plugin.components import Batch, Reinforce
from vgnsl_plugin.training.data.fields import CaptionMetadata

LOADER, VOCAB = loader_of()
# Words are distinct within a caption, so that no two pairs tie.
CAPTIONS = st.lists(st.lists(st.integers(2, 40), max_size=9, unique=True), min_size=2, max_size=6)


@Reinforce.register("watched")
class Watched(Reinforce):
    def reward(self, merges):
        self.merges, self.rewards = merges, super().reward(merges)
        return self.rewards


def watched(**keys):
    keys = {"head_initial_weight": 20, "embedding_dim": 8, "margin": 0.05} | keys
    return build(VOCAB, reinforce="watched", **keys).eval()


def merges_of(model, captions):
    """What the reward saw of these captions' greedy trees, and what it gave."""
    ids = pad_sequence([torch.tensor(ids, dtype=torch.long) for ids in captions], batch_first=True)
    tokens = [CaptionMetadata([model.words.words[i - 2] for i in ids]) for ids in captions]
    images = torch.randn(len(ids), model.feature_width, generator=torch.Generator().manual_seed(0))
    model.loss(Batch(ids, tokens, images, {}))
    return model.reinforce.merges, model.reinforce.rewards.detach()


@pytest.fixture(
    scope="module",
    params=[{"compiled": True}, {"compiled": False}, {"objective": "printed"}],
    ids=["compiled", "readable", "printed"],
)
def twins(request):
    """A head-initial model, and its mirror image, which is head-final."""
    model, mirror = (watched(head_direction=d, **request.param) for d in ("initial", "final"))
    assert model.compiled == mirror.compiled == request.param.get("compiled", False)
    words, scorer = mirror.embedding.weight.data, mirror.easy_first.hidden.weight.data
    words[-2:], scorer[:] = words[-2:].flip(0), scorer.roll(8, dims=1)
    return model, mirror


@settings(max_examples=30)
@given(captions=CAPTIONS)
def test_reversed_captions_and_the_other_direction_give_mirrored_rewards(twins, captions):
    merges, rewards = merges_of(twins[0], captions)
    mirrored, mirrored_rewards = merges_of(twins[1], [ids[::-1] for ids in captions])
    torch.testing.assert_close(mirrored_rewards, rewards, atol=1e-5, rtol=1e-4)
    for row, ids in enumerate(captions):
        real = slice(len(ids) + 1)
        assert torch.equal(mirrored.spans[row, real], len(ids) - merges.spans[row, real].flip(-1))


def test_the_direction_changes_the_rewards(twins):
    merges, rewards = merges_of(twins[0], [[*range(2, 9)], [*range(9, 14)], [*range(14, 22)]])
    flipped = twins[0].reinforce.reward(replace(merges, head_direction="final"))
    assert (flipped - rewards).abs().max() > 0.1 * rewards.max() > 0


@settings(max_examples=30)
@given(captions=CAPTIONS)
def test_the_spans_are_those_of_the_parsers_trees(twins, captions):
    merges, _ = merges_of(twins[0], captions)
    for tree, spans in zip(twins[0].parser.parse(merges.tokens), merges.spans.tolist()):
        phrases = [(start, split, end) for start, split, end in spans if start < split < end]
        assert sorted((start, end) for start, _, end in phrases) == sorted(tree.spans)
        nodes = {*tree.spans, *((at, at + 1) for at in range(len(tree.tokens)))}
        assert all({(start, split), (split, end)} <= nodes for start, split, end in phrases)
        assert not any(map(any, spans[len(tree.tokens) + 1 :]))


@pytest.mark.parametrize(("step", "direction"), [(1, "initial"), (-1, "final")])
def test_what_auto_chooses_trains_and_is_kept_with_the_weights(step, direction):
    model, loaded = watched(head_direction="auto"), watched(head_direction="auto")
    captions = [tokens[::step] for tokens in LOADER.corpus.captions]
    model.start_training(replace(LOADER.corpus, captions=captions))
    loaded.load_state_dict(model.state_dict())
    for each in (model, loaded):
        assert merges_of(each, [[2, 3], [4]])[0].head_direction == direction


def test_a_direction_without_a_weight_is_warned_of(caplog):
    watched(head_direction="final", head_initial_weight=0)
    assert "no effect while model.head_initial_weight is 0" in caplog.text


def test_the_manuals_reward_withholds_what_it_says():
    page = (ROOT / "docs/training.md").read_text("utf-8")
    exec(page.partition("# my_reward.py")[2].partition("```")[0], {})
    model = watched()
    merges, plain = merges_of(model, next(iter(LOADER))["word_ids"][:20, :5].tolist())
    rewards = Reinforce.by_name("no_final_article")(20).reward(merges)
    ends = merges.spans[:, :, 2].tolist()
    last = [[["", *tokens][end] for end in row] for tokens, row in zip(merges.tokens, ends)]
    banned = torch.tensor([[word in ("a", "the") for word in row] for row in last])
    assert plain[banned].any() and not rewards[banned].any()
    assert torch.equal(rewards[~banned], plain[~banned])
