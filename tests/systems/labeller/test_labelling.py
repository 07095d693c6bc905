"""`vgnsl label`, its two scorers, and the bundled phrases_en."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import FIXTURES
from tests.support.commands import predict
from vgnsl_plugin import Tree, load_parser, read_trees
from vgnsl_plugin.cli import main
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.evaluation.calibration import score_confidences
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.parsers.charts import cell
from vgnsl_plugin.parsers.loading import BUNDLED
from vgnsl_plugin.parsers.spans.flat_trees import THRESHOLD, Scores, decode
from vgnsl_plugin.systems.consensus import ConsensusParser
from vgnsl_plugin.systems.labeller import linear
from vgnsl_plugin.systems.labeller.examples import labels_in, to_targets
from vgnsl_plugin.systems.labeller.features import chart_features
from vgnsl_plugin.systems.labeller.fitting import fit_labeller
from vgnsl_plugin.systems.labeller.prompts import make_prompts
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.trees.tree_files import parse_trees

LINES = (FIXTURES / "demo/dev_trees.txt").read_text().splitlines()
TREES = read_trees(FIXTURES / "demo/dev_trees.txt")
SENTENCES = [tree.tokens for tree in TREES]
TAG_TREES = BUNDLED / "phrases_en/tag_trees.txt"


@pytest.fixture(scope="module")
def grammar():
    return load_parser("grammar_en")


@pytest.fixture(scope="module")
def english():
    return load_parser("phrases_en")


def label(folder, lines, *flags):
    (folder / "trees.txt").write_text("\n".join(lines), "utf-8")
    files = "--examples", folder / "trees.txt", "--output", folder / "model"
    return main(["label", *map(str, files + flags)])


def phrases_of(parser, text):
    (tree,) = parser.parse([text.split()])
    return {" ".join(tree.tokens[start:end]): name for name, start, end in tree.labels}


def test_thirty_examples_label_other_sentences_without_torch(tmp_path):
    (tmp_path / "trees.txt").write_text("\n".join(LINES[:30]))
    code = "import sys; sys.modules['torch'] = sys.modules['scipy'] = None\n"
    code += "from vgnsl_plugin.cli import main; sys.exit(main())"
    flags = "--examples", tmp_path / "trees.txt", "--output", tmp_path / "model", "--json"
    done = subprocess.run([sys.executable, "-c", code, "label", *flags], capture_output=True)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert printed["sentences"] == 30 and printed["labelled_f1"] > 85
    parser = load_parser(tmp_path / "model")
    scores = score_trees(TREES[30:], parser.parse(SENTENCES[30:]))
    assert scores["labelled_f1"] > 85 and scores["base_np_f1"] > 85
    assert (parser.kind, parser.language) == ("phrases", "en")


def test_the_predictor_shows_the_labels_of_an_archive(tmp_path):
    assert label(tmp_path, LINES[:20], "--output", tmp_path / "new/model.tar.gz") == 0
    archive, tokens = tmp_path / "new/model.tar.gz", SENTENCES[30]
    (output,) = predict(archive, [{"tokens": tokens}], tmp_path)
    (tree,) = load_parser(archive).parse([tokens])
    assert output["trees"] == str(tree) and "(NP " in output["trees"]
    assert [(p["label"], p["start"], p["end"]) for p in output["phrases"]] == tree.labels
    assert output["hierplane_tree"]["root"]["nodeType"] == tree.labels[0][0] != "X"


def test_an_archive_of_one_labelled_model_keeps_its_labels(english, tmp_path):
    assert main(["ensemble", "--add", "phrases_en", "--output", str(tmp_path)]) == 0
    assert load_parser(tmp_path).parse(SENTENCES[:3]) == english.parse(SENTENCES[:3])


def test_labels_come_from_the_examples_in_any_language(tmp_path):
    lines = [
        f"(Satz (Wer {who}) {does} (Wo {where} (Was {what})) .)"
        for who, does in [
            ("ein Mann", "sitzt"),
            ("eine junge Frau", "steht"),
            ("Kinder", "spielen"),
        ]
        for where, what in [("auf", "einer Bank"), ("in", "einem großen Park")]
    ]
    assert label(tmp_path, lines, "--model", "grammar_de") == 0
    (tree,) = load_parser(tmp_path / "model").parse([tokenize("ein Hund liegt vor einem Haus.")])
    assert tree.labels == [("Satz", 0, 7), ("Wer", 0, 2), ("Wo", 3, 6), ("Was", 4, 6)]


def test_the_cross_validated_score_is_of_trees_that_were_held_out(grammar):
    """Random labels can be memorised, even more so from copies, but not predicted."""
    rng = random.Random(0)
    noise = [
        Tree(t.tokens, t.spans, labels=[(rng.choice("ABCD"), i, j) for _, i, j in t.labels])
        for t in TREES[:15]
    ]
    parser, scores = fit_labeller(grammar, noise * 6)
    assert parser.examples == len({tuple(tree.tokens) for tree in noise})
    trees = parser.parse([tree.tokens for tree in noise])
    assert scores["labelled_f1"] < 40 < 65 < score_trees(noise, trees)["labelled_f1"]
    assert np.mean([value for tree in trees for value in tree.label_confidences]) < 0.45


def test_a_consensus_of_grammars_can_be_labelled(grammar):
    members = [grammar, load_parser("right"), load_parser(FIXTURES / "formats/parser-v1/grammar")]
    assert fit_labeller(ConsensusParser(members), TREES[:20]).scores["labelled_f1"] > 80


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ([], [], "trees.txt: holds no trees"),
        (["( ( a cat ) naps )", "( a dog )"], [], "trees.txt: has no labels"),
        (["(X (XX a) (XX cat))", "(X (XX a) (XX dog))"], [], "trees.txt: has no labels"),
        (["(NP a cat)", "( a dog )"], [], "line 2: the tree has no labels"),
        (["(NP a cat)", "(NP a cat)"], [], "has one sentence"),
        (["(NP a cat)", "(NP" + " (NN cat)" * 6 + ")"], [], "line 2: this tree has part-of-speech"),
        (LINES[:3], ["--model", "right"], "needs a grammar"),
        (LINES[:3], ["--tags", TAG_TREES], "needs --distil"),
    ],
)
def test_bad_input_is_refused(lines, flags, message, tmp_path, capsys):
    assert label(tmp_path, lines, *flags) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_model_is_replaced_only_on_request(tmp_path, capsys):
    assert [label(tmp_path, LINES[:3]), label(tmp_path, LINES[:4])] == [0, 1]
    assert "--force" in capsys.readouterr().err
    assert label(tmp_path, LINES[:4], "--force", "--model", "grammar_fr") == 0
    assert "Is --model right?" in capsys.readouterr().err
    assert load_parser(tmp_path / "model").examples == 4


def test_the_fit_is_the_minimum_of_the_objective_that_torch_differentiates(grammar):
    import torch

    names = labels_in(TREES[:5])
    targets = to_targets(TREES[:5], names)
    features = chart_features([grammar], targets.tokens, targets.lengths)
    fitted = linear.fit(features, targets.lengths, targets.labels, len(names))
    of_spans, of_words = (torch.tensor(w, requires_grad=True) for w in fitted)
    rows, spans = [], iter(torch.from_numpy(features.spans))
    for words in torch.from_numpy(features.words).split(targets.lengths.tolist()):
        words = torch.nn.functional.pad(words, (0, 0, 1, 1))
        for end in range(1, len(words) - 1):
            for start in range(end):
                four = words[[start + 1, end, start, end + 1]]
                rows.append(next(spans) @ of_spans + torch.einsum("sf,fsl->l", four, of_words))
    logits = torch.stack(rows)
    logits = torch.nn.functional.pad(logits[:, :-1] + logits[:, -1:], (1, 0))
    loss = -logits.log_softmax(1)[range(len(logits)), (targets.labels + 1).tolist()].sum()
    (loss + of_spans.square().sum() + of_words.square().sum()).backward()
    assert max(of_spans.grad.abs().max(), of_words.grad.abs().max()) < 0.05
    scores = linear.score(fitted, features, targets.lengths)
    expected = logits[:, 1:].logsumexp(1).detach()
    np.testing.assert_allclose(scores.phrase_logits, expected, atol=1e-3)


@given(st.integers(1, 5), st.integers(0, 10**6))
def test_decoding_finds_the_nested_spans_with_the_largest_gain(length, seed):
    logits = np.random.default_rng(seed).normal(size=cell(0, length + 1)).astype(np.float32)
    gains = 1 / (1 + np.exp(-logits)) - THRESHOLD
    sets = [[]]
    for end in range(1, length + 1):
        for start in range(end):
            if gains[cell(start, end)] > 0:
                sets += [
                    [*s, (start, end)] for s in sets if not any(i < start < j < end for i, j in s)
                ]
    best = max(sets, key=lambda spans: sum(gains[cell(*span)] for span in spans))
    scores = Scores(logits, lambda places: np.zeros((len(places), 1), np.float32))
    found = decode(scores, np.zeros(len(logits), np.int8), np.array([length])).spans
    assert {(start, end) for _, start, end in found} == {*best, (0, length)}


@pytest.mark.parametrize("shape", [(0, 3, 5), (1, 1, 1), (7, 33, 17), (12, 8, 130)])
def test_products_are_numpys(shape):
    rng = np.random.default_rng(0)
    rows, matrix = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    bias = rng.normal(size=shape[2])
    found = Linear(matrix, bias)(rows)[:, : shape[2]]
    np.testing.assert_allclose(found, rows @ matrix + bias, atol=1e-4)


@pytest.mark.parametrize("inputs", [1, 2, 33, 1000])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_quantised_products_are_close_to_numpys_and_never_overflow(inputs, scale):
    extremes = [np.zeros(inputs), np.ones(inputs), -np.ones(inputs), -np.eye(inputs)[-1]]
    rows = np.vstack([*extremes, np.random.default_rng(0).normal(size=(70, inputs))])
    layer = Linear(rows.T, quantised=True)
    found, norms = layer(scale * rows)[:, : len(rows)], np.linalg.norm(rows, axis=1)
    # Equal values all round the same way, so the error of the extremes grows with their length.
    errors = np.abs(found / scale - rows @ rows.T) / (np.outer(norms, norms) + 1e-30)
    assert errors.max() <= np.sqrt(inputs) / 30_000
    assert errors[4:, 4:].mean() < 2e-5
    np.testing.assert_array_equal(layer(scale * rows[9:10])[0, : len(rows)], found[9])


def test_the_kernels_score_as_the_network_that_they_were_exported_from(grammar):
    import torch

    from vgnsl_plugin.systems.labeller.distilling import STUDENT, collect_words
    from vgnsl_plugin.systems.labeller.network import SpanNetwork
    from vgnsl_plugin.systems.labeller.recurrent import RecurrentScorer

    torch.manual_seed(0)
    network = SpanNetwork(collect_words([grammar], SENTENCES), 3, STUDENT).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    sentences = [*SENTENCES[:12], ["unheard-of"], ["12", "zyxing", "§"] * 16]
    lengths = np.array([len(tokens) for tokens in sentences])
    ours = RecurrentScorer(network.words.lexicon, network.to_arrays())(sentences, lengths)
    theirs = network.score(sentences, lengths)
    np.testing.assert_allclose(ours.phrase_logits, theirs.phrase_logits, atol=5e-3)
    places = np.array([[cell(1, 3), 1, 3], [cell(0, 2), 0, 2]])
    np.testing.assert_allclose(ours.label_logits(places), theirs.label_logits(places), atol=5e-3)


def test_a_distilled_model_learns_from_the_command_line(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(map(" ".join, SENTENCES[150:400])))
    flags = "--distil", tmp_path / "text.txt", "--tags", TAG_TREES
    assert label(tmp_path, LINES[:150], *flags) == 0
    parser = load_parser(tmp_path / "model")
    assert parser.scorer.name == "recurrent"
    assert score_trees(TREES[400:], parser.parse(SENTENCES[400:]))["labelled_f1"] > 85


def test_made_prompts_are_trees_that_keep_their_captions_whole():
    ((_, caption),) = parse_trees(["(S (NP a cat) (VP naps (PP on (NP mats))) .)"], "t")
    ((_, tag),) = parse_trees(["(ADJP very hd)"], "t")
    prompts = make_prompts([caption], [tag], 200, random.Random(0))
    for tree in prompts:
        tree.label_confidences = [1.0] * len(tree.labels)
    written = {str(tree).replace("(XX ", "<") for tree in prompts}
    cat, naps, hd = "(NP <a) <cat))", "(VP <naps) (PP <on) (NP <mats))))", "(ADJP <very) <hd))"
    assert f"(FRAG (S {cat} {naps}) <,) {hd})" in written
    assert f"(S (NP {cat} (PRN <-LRB-) {hd} <-RRB-))) {naps})" in written


def test_calibration_scores_by_hand():
    gold = Tree("abc", [(0, 3)], labels=[("S", 0, 3), ("VP", 0, 3), ("NP", 0, 1)])
    labels = [("S", 0, 3), ("NP", 0, 1), ("NP", 1, 3)]
    scores = score_confidences([gold], [Tree("abc", [], None, labels, None, [0.92, 0.98, 0.5])])
    expected = {"calibration_error": 140 / 3, "confident_share": 200 / 3, "confident_precision": 50}
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize("model", ["phrases_en", FIXTURES / "formats/parser-v1/phrases"])
def test_a_sentence_parses_the_same_in_any_batch_and_as_arrays(model):
    parser = load_parser(model)
    sentences = [[], ["cats"], ["."], *SENTENCES[:300], SENTENCES[0] * 9, []]
    trees, arrays = parser.parse(sentences), parser.phrases(sentences)
    assert trees[::7] == [parser.parse([tokens])[0] for tokens in sentences[::7]]
    assert parser.parse([]) == [] and parser.parse([[]]) == trees[:1]
    expected = [
        (number, i, j, name, sum(n == name and i <= k and m <= j for n, k, m in tree.labels) == 1)
        for number, tree in enumerate(trees)
        for name, i, j in tree.labels
    ]
    names = [parser.labels[index] for index in arrays.label]
    assert list(zip(*arrays[:3], names, arrays.innermost)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dogs chase a ball .", {"Dogs": "NP", "a ball": "NP"}),
        ("A red car .", {"A red car": "NP"}),
        (
            "a goose wearing mittens , muted pastels , 64k",
            {"a goose wearing mittens": "NP", "muted pastels": "NP", "64k": "NP"},
        ),
        ("a boy lifting a pink , grey and tan kite", {"a pink , grey and tan kite": "NP"}),
        ("a pink , grey and tan kite , bokeh", {"a pink , grey and tan kite": "NP"}),
        ("a monk ( rear ) on a ferry", {"( rear )": "PRN", "a monk": "NP", "on a ferry": "PP"}),
        ("a yuong wmoan riding a blorft", {"a yuong wmoan": "NP", "riding a blorft": "VP"}),
        ("A dog is barking . The sky is grey .", {"A dog is barking .": "S", "The sky": "NP"}),
    ],
)
def test_phrases_en_on_what_people_type(english, text, expected):
    assert text not in example_texts()
    assert expected.items() <= phrases_of(english, text).items()


def example_texts():
    paths = TAG_TREES.parent.glob("*_trees.txt")
    return {" ".join(tree.tokens) for path in paths for tree in read_trees(path)}


def test_a_caption_stays_a_phrase_before_tags_that_no_example_had(english):
    tags = ["bokeh", "octane render", "by greg rutkowski", "tilt-shift", "insanely ornate"]
    examples = "".join(path.read_text() for path in TAG_TREES.parent.glob("*_trees.txt"))
    assert not [tag for tag in tags if max(tag.split(), key=len) in examples]
    rng, whole = random.Random(0), 0
    for tokens in SENTENCES[:100]:
        parts = [" ".join(tokens).rstrip(" ."), *rng.sample(tags, 3)]
        whole += set(parts) <= set(phrases_of(english, " , ".join(parts)))
    assert whole >= 90
