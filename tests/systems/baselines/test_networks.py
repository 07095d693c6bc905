"""PRPN, ON-LSTM and the Gumbel tree-LSTM, against their equations applied a word at a time."""

import math

import pytest
import torch
from torch.nn import functional

from vgnsl_plugin.parsers.neural import right_biased_spans
from vgnsl_plugin.systems.gumbel.network import GumbelTreeLstm, merge_chosen, ranking_loss
from vgnsl_plugin.systems.gumbel.parser import GumbelParser
from vgnsl_plugin.systems.onlstm.network import OnLstmNetwork, cumax, ordered_update
from vgnsl_plugin.systems.onlstm.parser import OnLstmParser
from vgnsl_plugin.systems.prpn.network import Dropout, PrpnNetwork, memory_gates
from vgnsl_plugin.systems.prpn.parser import PrpnParser
from vgnsl_plugin.training.models.packing import Packed, running_text
from vgnsl_plugin.trees.decoding import from_distances

WORDS = list("abcdefg")  # ids 2 to 8
SIZE, WIDTH = 9, 6
SENTENCES = [[3, 2, 5], [2, 8, 4, 7, 1, 6, 3], [6], [5, 7, 2, 3, 8]]
TOKENS = [["??abcdefg"[index] for index in sentence] for sentence in SENTENCES]
IDS = torch.tensor([sentence + [0] * (7 - len(sentence)) for sentence in SENTENCES])
LENGTHS = (IDS > 0).sum(1)


def scrambled(network):
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.data.normal_(std=0.7)
    return network.double().eval()


def surprisal_of(states, network, sentence):
    logits = torch.stack(states) @ network.distances.embedding.weight.t() + network.word_bias
    return functional.cross_entropy(logits, torch.tensor([*sentence, 0]), reduction="sum")


def assert_same_gradients(first, second, network):
    assert first.item() == pytest.approx(second.item(), rel=1e-6)
    parameters = list(network.parameters())
    for pair in zip(*(torch.autograd.grad(value, parameters) for value in (first, second))):
        assert torch.allclose(*pair, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_running_text_predicts_each_word_and_each_end_once(count):
    ids, lengths = running_text(IDS, LENGTHS, count)
    groups = [SENTENCES[first : first + count] for first in range(0, len(SENTENCES), count)]
    texts = [[word for sentence in group for word in [*sentence, 0]] for group in groups]
    assert [row[:length] for row, length in zip(ids.tolist(), lengths)] == [t[:-1] for t in texts]
    assert sorted(Packed.of(ids, lengths).targets.tolist()) == sorted(sum(texts, []))


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    values = Dropout(0.2)(torch.ones(20_000))
    assert set(values.tolist()) == {0, 1.25}
    assert values.mean().item() == pytest.approx(1, abs=0.02)


def test_prpn_gates_shut_at_a_larger_distance():
    distances = torch.tensor([[0.1, 0.9, 0.55, 0.2, 0.5]])
    gates = memory_gates(distances, distances, slots=5, resolution=0.1)[0]
    assert gates[4].tolist() == pytest.approx([1, 1, 0.5, 0, 0], abs=1e-5)
    assert gates[3].tolist() == [1, 0, 0, 0, 0]
    assert gates[1].tolist() == [1, 1, 0, 0, 0]


def prpn_by_word(network, sentence):
    parsing, zero = network.distances, torch.zeros(WIDTH).double()
    inputs = list(parsing.embedding(torch.tensor([0, *sentence])))
    current, upcoming = [], []
    for step in range(len(inputs)):
        window = torch.cat(([zero, zero] + inputs)[step : step + 3])
        features = parsing.norm(parsing.convolution(window)[None])[0].relu()
        current.append(parsing.current(features[:3]).sigmoid()[0])
        upcoming.append(parsing.upcoming(features[3:]).sigmoid()[0])

    def attend(step, distance, key, hiddens, values):
        gate, weights = 1, {}
        for place in range(step, max(step - 4, -1), -1):
            gate = gate * (functional.hardtanh((distance - current[place]) * 2 / 0.8 + 1) + 1) / 2
            weights[place] = gate * (hiddens[place] @ key / math.sqrt(WIDTH)).exp()
        total = sum(weights.values()) + 1e-30
        return sum(weight / total * values[place] for place, weight in weights.items())

    for layer in network.readers:
        hiddens, cells = [zero], [zero]
        for step, word in enumerate(inputs):
            key = layer.key_from_input(word) + layer.key_from_hidden(hiddens[-1])
            hidden, cell = (attend(step, current[step], key, hiddens, v) for v in (hiddens, cells))
            write, forget, out, new = (layer.from_input(word) + layer.from_hidden(hidden)).chunk(4)
            cells.append(forget.sigmoid() * cell + write.sigmoid() * new.tanh())
            hiddens.append(out.sigmoid() * layer.cell_norm(cells[-1]).tanh())
        inputs = hiddens[1:]
    outputs = []
    for step, state in enumerate(inputs):
        summary = attend(step, upcoming[step], network.key(state), hiddens, hiddens)
        outputs.append(network.output(torch.cat([state, summary])[None])[0])
    return surprisal_of(outputs, network, sentence), [distance.item() for distance in current]


def test_ordered_neurons_by_hand():
    assert cumax(torch.tensor([1.0, 2, 1]).log()).tolist() == pytest.approx([0.25, 0.75, 1])
    # The low level is overwritten, the middle one is an LSTM, and the high one is kept.
    masters = torch.tensor([0.0, 1, 1]), torch.tensor([1.0, 1, 0])
    cell, candidate, forget, write = (torch.full((3,), value) for value in (10.0, 4.0, 0.5, 0.25))
    assert ordered_update(cell, candidate, forget, write, *masters).tolist() == [4, 6, 10]


def onlstm_by_word(network, sentence):
    inputs = list(network.distances.embedding(torch.tensor([0, *sentence])))
    distances = []
    for layer in [*network.distances.layers, *network.upper_layers]:
        hidden = cell = torch.zeros(WIDTH).double()
        distances.append([])
        for step, word in enumerate(inputs):
            logits = layer.from_input(word) + (1 - 0.45) * layer.from_hidden(hidden)
            high = logits[:3].softmax(0).cumsum(0).repeat_interleave(2)
            low = 1 - logits[3:6].softmax(0).cumsum(0).repeat_interleave(2)
            forget, write, out, new = logits[6:].chunk(4)
            cell = (
                high * (forget.sigmoid() * low + 1 - low) * cell
                + low * (write.sigmoid() * high + 1 - high) * new.tanh()
            )
            inputs[step] = hidden = out.sigmoid() * cell.tanh()
            distances[-1].append(1 - high.mean().item())
    return surprisal_of(inputs, network, sentence), distances[1]


@pytest.mark.parametrize(
    ("network", "by_word", "parser_class"),
    [
        (PrpnNetwork(SIZE, WIDTH, 2, 4, 2, 0.8, 0.2), prpn_by_word, PrpnParser),
        (OnLstmNetwork(SIZE, WIDTH, 3, 2, 2, 1.0), onlstm_by_word, OnLstmParser),
    ],
)
def test_language_models_follow_their_equations(network, by_word, parser_class):
    scrambled(network)
    surprisals, distances = zip(*(by_word(network, sentence) for sentence in SENTENCES))
    batch = Packed.of(IDS, LENGTHS)
    logits, penalty = network(batch)
    found = functional.cross_entropy(logits, batch.targets, reduction="sum")
    assert_same_gradients(found + penalty, sum(surprisals), network)

    # The start marker's distance and the first word's belong to no gap.
    trees = parser_class(WORDS, network.distances).parse(TOKENS)
    assert [tree.spans for tree in trees] == [from_distances(row[2:]) for row in distances]
    trees = parser_class(WORDS, network.distances, right_biased=True).parse(TOKENS)
    assert [tree.spans for tree in trees] == [right_biased_spans(row[1:]) for row in distances]


@pytest.mark.parametrize("right_biased", [False, True])
def test_final_punctuation_can_be_put_on_top(right_biased):
    distances = scrambled(PrpnNetwork(SIZE, WIDTH, 1, 4, 2, 0.8, 0.2)).distances
    plain, on_top = (
        PrpnParser(WORDS, distances, right_biased=right_biased, punctuation_on_top=flag)
        for flag in (False, True)
    )
    body = ["a", "g", ",", "f", "e", "b"]
    (expected,) = plain.parse([body])
    trees = on_top.parse([[*body, "!", "."], body, ["?"] * 3, ["a", "."]])
    assert trees[0].spans == [(0, 8), (0, 7), *expected.spans]
    assert trees[0] != plain.parse([trees[0].tokens])[0]
    assert [tree.spans for tree in trees[1:]] == [expected.spans, [(0, 3), (0, 2)], [(0, 2)]]


def test_the_right_biased_decoder_by_hand():
    assert right_biased_spans([0, 1, 9, 2, 5]) == [(0, 5), (0, 2), (2, 5), (3, 5)]
    assert from_distances([1, 9, 2, 5]) == [(0, 5), (0, 2), (2, 5), (2, 4)]


def test_the_gumbel_tree_lstm_merges_the_best_parent():
    network = scrambled(GumbelTreeLstm(SIZE, WIDTH))
    trees, roots = GumbelParser(WORDS, network).parse_with_vectors(TOKENS)

    def parent(left, right):
        write, keep_left, keep_right, out, new = network.composition(
            torch.cat([left[0], right[0]])
        ).chunk(5)
        cell = keep_left.sigmoid() * left[1] + keep_right.sigmoid() * right[1]
        cell = cell + write.sigmoid() * new.tanh()
        return out.sigmoid() * cell.tanh(), cell, (left[2][0], right[2][1])

    for sentence, tree, root in zip(SENTENCES, trees, roots):
        leaves = network.leaf(network.embedding(torch.tensor(sentence)))
        nodes = [(*leaf.chunk(2), (place, place + 1)) for place, leaf in enumerate(leaves)]
        spans = set()
        while len(nodes) > 1:
            parents = list(map(parent, nodes, nodes[1:]))
            best = max(range(len(parents)), key=lambda at: parents[at][0] @ network.query)
            nodes[best : best + 2] = [parents[best]]
            spans.add(parents[best][2])
        assert set(tree.spans) == spans
        assert torch.allclose(root, nodes[0][0].float(), atol=1e-6)


def test_gumbel_choices_are_one_hot_samples_with_a_gradient():
    torch.manual_seed(0)
    network = GumbelTreeLstm(SIZE, 1)
    network.query.data.fill_(1)
    choices = network.choose(torch.tensor([1.0, 3.0]).log()[:, None].expand(4000, 2, 1))
    assert torch.allclose(choices, choices.round(), atol=1e-6)
    assert choices.mean(0).tolist() == pytest.approx([0.25, 0.75], abs=0.03)
    choices[:, 1].sum().backward()
    assert network.query.grad > 0


def test_merging_by_hand():
    nodes, parents = torch.tensor([[1.0, 2, 3, 4]]), torch.tensor([[12.0, 23, 34]])
    merged = merge_chosen(nodes[..., None], parents[..., None], torch.tensor([[0.0, 1, 0]]))
    assert merged.flatten().tolist() == [1, 23, 4]


def test_the_ranking_loss_by_hand():
    similarity = torch.tensor([[0.5, 0.6], [0.0, 0.7]])
    # Caption 0 prefers image 1 by .1, and image 1 prefers its own caption by only .1.
    assert ranking_loss(similarity, torch.eye(2), 0.2).item() == pytest.approx((0.3 + 0.1) / 2)
