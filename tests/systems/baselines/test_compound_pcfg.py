"""The compound PCFG and VC-PCFG, against enumeration and against their authors' figures."""

import json
import math
from collections import defaultdict
from itertools import product
from types import SimpleNamespace

import pytest
import torch
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model

import vgnsl_plugin.components  # noqa: F401
from tests.conftest import FIXTURES
from vgnsl_plugin.systems.compound_pcfg import inside
from vgnsl_plugin.training.data.fields import FEATURE_WIDTH, Batch, CaptionMetadata

ORACLE = json.loads((FIXTURES / "oracle/compound_pcfg.json").read_text())
IMAGES = torch.tensor(ORACLE["images"])
WORDS = ".?abcdef"  # by id
KINDS = ["compound_pcfg", "vc_pcfg"]


def random_rules(batch, tokens, nonterminals=2, preterminals=3, spread=1.0):
    torch.manual_seed(0)
    symbols = nonterminals + preterminals
    root = torch.randn(batch, nonterminals).double().softmax(1)
    binary = (spread * torch.randn(batch, nonterminals, symbols**2)).double().softmax(2)
    emission = (spread * torch.randn(batch, tokens, preterminals)).double().log_softmax(2) - 5
    return inside.Rules(root, binary.unflatten(2, (symbols, symbols)), emission)


def enumerated(rules, row, length, bonus=None):
    """p(sentence) and the labelled spans' posteriors, from a list of every derivation."""
    root, binary, emission = (part[row].tolist() for part in rules)

    def derivations(start, end):
        if end - start == 1:
            return [(tag, math.exp(x), []) for tag, x in enumerate(emission[start], len(root))]
        weight = 1 if bonus is None else math.exp(bonus[row, start, end - 1])
        return [
            (parent, weight * binary[parent][b][c] * p * q, [(start, end, parent), *left, *right])
            for split in range(start + 1, end)
            for (b, p, left), (c, q, right) in product(
                derivations(start, split), derivations(split, end)
            )
            for parent in range(len(root))
        ]

    total, mass = 0, defaultdict(float)
    for top, probability, spans in derivations(0, length):
        total += root[top] * probability
        for span in spans:
            mass[span] += root[top] * probability
    return total, {span: value / total for span, value in mass.items()}


@pytest.mark.parametrize("guided", [0, 1])
def test_likelihood_and_marginals_are_those_of_enumeration(guided):
    rules, lengths = random_rules(4, 5), torch.tensor([3, 5, 2, 4])
    bonus = guided * 3 * torch.randn(4, 5, 5).double()
    likelihood, marginals = inside.span_marginals(rules, lengths, bonus)
    assert torch.equal(likelihood, inside.log_likelihood(rules, lengths, bonus))
    bounds = list(zip(*(bound.tolist() for bound in inside.span_bounds(5))))
    for row, length in enumerate(lengths.tolist()):
        total, expected = enumerated(rules, row, length, bonus)
        assert likelihood[row].item() == pytest.approx(math.log(total))
        wanted = [expected.get((*span, label), 0) for span in bounds for label in range(2)]
        assert marginals[row].flatten().tolist() == pytest.approx(wanted)


def test_marginals_have_the_gradient_of_finite_differences():
    parts = [part.requires_grad_() for part in random_rules(2, 5, preterminals=1)]

    def marginals(*parts):
        return inside.span_marginals(inside.Rules(*parts), torch.tensor([5, 3]))

    assert torch.autograd.gradcheck(marginals, parts, fast_mode=True)


def test_long_sentences_under_sharp_rules_do_not_underflow():
    rules, lengths = random_rules(2, 48, 5, 10, spread=8), torch.tensor([48, 30])
    exact = inside.span_marginals(rules, lengths)
    single = inside.span_marginals(inside.Rules(*(part.float() for part in rules)), lengths)
    assert exact[0].max() < math.log(torch.finfo(torch.float32).tiny)
    torch.testing.assert_close(single, exact, check_dtype=False, rtol=1e-5, atol=1e-4)
    assert single[1].sum((1, 2)).tolist() == pytest.approx([47, 29], abs=1e-3)


def oracle_model(kind, **keys):
    vocab = Vocabulary()
    vocab.add_tokens_to_namespace(list(WORDS[2:]), "tokens")
    vocab.add_token_to_namespace(str(IMAGES.shape[1]), FEATURE_WIDTH)
    model = Model.from_params(
        Params({"type": kind, **keys} | ORACLE[kind]["settings"]), vocab=vocab
    )
    for name, parameter in model.named_parameters():
        parameter.data = torch.tensor(ORACLE["weights"][name]).view_as(parameter)
    return model


def batch_of(*texts, images=IMAGES):
    """A letter is a word, `?` an unknown one, and `.` punctuation."""
    longest = max(map(len, texts))
    ids = [[max(WORDS.index(c), 1) for c in text] + [0] * (longest - len(text)) for text in texts]
    captions = [CaptionMetadata(text.replace("?", "z")) for text in texts]
    return Batch(torch.tensor(ids), captions, images[: len(texts)], {})


@pytest.mark.parametrize("kind", KINDS)
def test_loss_and_gradients_are_those_of_the_authors_code(kind):
    model = oracle_model(kind)
    model.noise = lambda like: torch.tensor(ORACLE["noise"]).to(like)
    batch = batch_of(*("".join(WORDS[i] for i in ids) for ids in ORACLE["captions"]))
    loss = model.loss(batch)
    loss.backward()
    assert loss.item() == pytest.approx(ORACLE[kind]["loss"], rel=1e-5)
    for name, parameter in model.named_parameters():
        expected = ORACLE[kind]["gradients"][name]
        assert parameter.grad.flatten().tolist() == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_guide_weights_phrases_in_the_first_training_steps_only(kind):
    model = oracle_model(kind, guided_steps=2)
    model.noise = torch.zeros_like
    model.prepare(SimpleNamespace(captions=["", ".", *["ab."] * 100]))
    plain = {text: model.loss(batch_of(text)).item() for text in ("ab", "ba")}
    model.epoch = 0
    # "a" opens every caption, and ends none where 1% would be one; a count is added to both.
    steps = [(False, "ab", 0), (True, "ab", 3), (True, "ba", math.log(1 / 2)), (True, "ab", 0)]
    for training, text, bonus in steps:
        loss = model.train(training).loss(batch_of(text))
        model.batches_trained += training  # as `forward` does
        assert loss.item() == pytest.approx(plain[text] - bonus)


def test_padding_final_punctuation_and_single_words_leave_the_loss_alone():
    model = oracle_model("compound_pcfg")
    model.noise = torch.zeros_like
    alone = [model.loss(batch_of(text)).item() for text in ("ab", "c.def")]
    model.get_metrics(reset=True)
    assert model.loss(batch_of("ab..", "a.", "c.def")).item() == pytest.approx(sum(alone) / 2)
    assert model.get_metrics()["perplexity"] == pytest.approx(math.exp(sum(alone) / (3 + 6)))
    assert model.eval().loss(batch_of("ab", "a" * 5000)).item() == pytest.approx(alone[0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("texts", [["a", "."], ["ab"], ["ab", "cd."], ["ab", "abcdefabc", "f"]])
def test_the_smallest_batches_train(kind, texts):
    model = oracle_model(kind)
    model.loss(batch_of(*texts)).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("kind", KINDS)
def test_validation_is_repeatable_and_survives_mixed_precision(kind):
    model, batch = oracle_model(kind).eval(), batch_of("abcde", "fed?", "cab")
    expected = model.loss(batch).item()
    with torch.no_grad():
        assert model.loss(batch).item() == pytest.approx(expected, rel=1e-6)
        with torch.autocast("cpu", torch.bfloat16):
            assert model.loss(batch).item() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_word_starts_as_the_unknown_one(kind):
    model = oracle_model(kind)
    model.vocab.add_token_to_namespace("new", "tokens")
    model.extend_embedder_vocab()
    batch = batch_of("a?b", "cd?")
    unknown = model.eval().loss(batch).item()
    batch.word_ids[batch.word_ids == 1] = model.words["new"]
    assert model.parser.knows("new") and model.loss(batch).item() == pytest.approx(unknown)


def test_the_parser_reports_the_marginals_at_the_mean_of_z():
    model = oracle_model("compound_pcfg")
    ids = batch_of("fabc").word_ids
    mean, _ = model.network.posterior(ids, torch.tensor([4]))
    _, labelled = enumerated(model.network.rules(ids, mean), 0, 4)
    parser = model.parser
    with torch.inference_mode():
        _, tree, _ = parser.parse([["a", "."], [*"fabc", "!", "."], list("abcdef")])
    assert tree.spans[:3] == [(0, 6), (0, 5), (0, 4)]
    expected = [labelled[(*span, 0)] + labelled[(*span, 1)] for span in tree.spans[2:]]
    assert tree.confidences == pytest.approx([1, 1, *expected], abs=1e-4)
