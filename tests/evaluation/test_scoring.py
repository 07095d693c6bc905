"""Bracket scores against known values, EVALB, and a count made from NLTK's trees."""

import json
from statistics import mean

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import FIXTURES
from tests.support.commands import allennlp, predict
from vgnsl_plugin import Tree, load_parser, read_trees
from vgnsl_plugin.cli import main
from vgnsl_plugin.evaluation.brackets import BracketScorer, score_trees
from vgnsl_plugin.trees.notation import to_json
from vgnsl_plugin.trees.tree_files import parse_trees


@pytest.fixture
def score(tmp_path, capsys):
    """`vgnsl score` of two texts: what it prints, or with `fails` its message."""

    def run(gold, predicted, *options, fails=False):
        paths = tmp_path / "gold.txt", tmp_path / "predicted.txt"
        for path, text in zip(paths, (gold, predicted)):
            path.write_text(text, "utf-8")
        assert main(["score", *map(str, paths), *options]) == int(fails)
        out, err = capsys.readouterr()
        return err if fails else json.loads(out) if "--json" in options else out

    return run


def parsed(path, model):
    trees = load_parser(model).parse([tree.tokens for tree in read_trees(path)])
    return "".join(f"{tree}\n" for tree in trees)


@pytest.mark.parametrize(
    ("model", "matched", "expected", "pcfg"),
    [
        ("left", 10_538, [23.44, 24.44, 51.27, 1.70, 0.22, 14.90], 14.6),
        ("right", 9_461, [21.05, 22.57, 31.44, 22.86, 17.77, 13.45], 50.4),
        ("right_punct", 24_073, [53.55, 54.35, 52.89, 96.57, 72.70, 26.99], 50.4),
    ],
)
def test_known_scores_on_mscoco(real_data, score, model, matched, expected, pcfg):
    path = real_data / "coco/dev_trees.txt"
    texts = path.read_text("utf-8"), parsed(path, model)
    scores = score(*texts, "--json")
    assert (scores["matched"], scores["gold"], scores["predicted"]) == (matched, 38_137, 51_766)
    recalls = [scores["recall_by_label"][label] for label in ("NP", "VP", "PP", "ADJP")]
    assert [round(x, 2) for x in (scores["f1"], scores["sentence_f1"], *recalls)] == expected
    assert round(score(*texts, "--json", "--convention", "pcfg")["f1"], 1) == pcfg


@pytest.mark.parametrize(("language", "f1"), [("en", 50.0), ("de", 39.9), ("fr", 45.4)])
def test_known_scores_on_multi30k(real_data, score, language, f1):
    path = real_data / f"multi30k/{language}_dev_trees.txt"
    scores = score(path.read_text("utf-8"), parsed(path, "right_punct"), "--json")
    assert round(scores["f1"], 1) == f1


def brackets(tree):
    """(label, start, end) of every node above the tags, from NLTK's positions."""
    leaves, found = tree.treepositions("leaves"), []
    for position in tree.treepositions():
        node = tree[position]
        if isinstance(node, nltk.Tree) and node.height() > 2:
            inside = [i for i, leaf in enumerate(leaves) if leaf[: len(position)] == position]
            found.append((node.label(), inside[0], inside[-1] + 1))
    return found


def test_counts_agree_with_evalbs(real_data, score):
    """EVALB's sample run is labelled and also counts one-word and repeated brackets.

    So it is compared where no label decides a match, less those brackets.
    """
    golds, tests, report = (
        (real_data / f"evalb/sample.{suffix}").read_text().split("\n")
        for suffix in ("gld", "tst", "rsl")
    )
    results = {
        int(row[0]): row for row in map(str.split, report) if len(row) == 12 and row[0] < "A"
    }
    # Number: the brackets of those two kinds among the matched, gold and test ones.
    surplus = {n: (1, 1, 1) for n in (1, 3, 15, 18, 19, 21, 23, 24)}
    surplus |= {4: (0, 1, 1), 5: (1, 1, 2), 6: (0, 1, 0), 7: (0, 1, 0), 22: (11, 11, 11)}
    surplus |= {9: (1, 1, 2), 10: (1, 1, 5)}
    for number, extra in surplus.items():
        scores = score(golds[number - 1], tests[number - 1], "--json")
        ours = [scores[name] + n for name, n in zip(("matched", "gold", "predicted"), extra)]
        assert ours == list(map(int, results[number][5:8])), number
    for number in (n for n, row in results.items() if row[2] == "1"):
        assert "don't line up" in score(golds[number - 1], tests[number - 1], fails=True)


@st.composite
def tree_over(draw, words):
    label = draw(st.sampled_from(["NP", "VP", "S"]))
    if len(words) == 1:
        word = nltk.Tree("T", words)
        return nltk.Tree(label, [word]) if draw(st.booleans()) else word
    cuts = sorted(draw(st.sets(st.integers(1, len(words) - 1), min_size=1, max_size=2)))
    parts = [words[i:j] for i, j in zip([0, *cuts], [*cuts, len(words)])]
    tree = nltk.Tree(label, [draw(tree_over(part)) for part in parts])
    return nltk.Tree("VP", [tree]) if draw(st.integers(0, 5)) == 0 else tree


SENTENCES = st.lists(st.sampled_from(["a", "b", "é", "_", "1", ".", ",", "--"]), min_size=2)
PAIRS = st.lists(
    SENTENCES.flatmap(lambda words: st.tuples(tree_over(words[:9]), tree_over(words[:9]))),
    min_size=1,
    max_size=4,
)


def without_punctuation(node):
    if isinstance(node, str):
        return None if node in (".", ",", "--") else node
    children = [kept for child in node if (kept := without_punctuation(child))]
    return nltk.Tree(node.label(), children)


def counted(tree, convention):
    if convention == "vgnsl":
        return set(brackets(tree))
    tree = without_punctuation(tree)
    return {(label, i, j) for label, i, j in brackets(tree) if j - i < len(tree.leaves())}


def ours(trees):
    return [tree for _, tree in parse_trees([t.pformat(margin=10**6) for t in trees], "t")]


@pytest.mark.parametrize("convention", ["vgnsl", "pcfg"])
@given(pairs=PAIRS)
def test_every_score_equals_a_count_over_nltks_trees(pairs, convention):
    labelled = [[counted(tree, convention) for tree in pair] for pair in pairs]
    spans = [[{(i, j) for _, i, j in tree if j - i > 1} for tree in pair] for pair in labelled]
    matched = sum(len(g & p) for g, p in spans)
    gold, predicted = (sum(map(len, side)) for side in zip(*spans))
    precision, recall = matched / (predicted or 1), matched / (gold or 1)
    expected = {
        "precision": precision,
        "recall": recall,
        "f1": matched and 2 * precision * recall / (precision + recall),
        "sentence_f1": mean(2 * len(g & p) / (len(g) + len(p)) if g | p else 1 for g, p in spans),
    }
    scores = score_trees(*map(ours, zip(*pairs)), convention)
    assert (scores["matched"], scores["gold"], scores["predicted"]) == (matched, gold, predicted)
    assert {name: scores[name] / 100 for name in expected} == pytest.approx(expected)

    by_sentence, by_corpus = {}, {}
    for label in ("NP", "VP", "S"):
        found = [
            [(j - i == 1, (i, j) in guesses) for name, i, j in truth if name == label]
            for (truth, _), (_, guesses) in zip(labelled, spans)
        ]
        if any(found):
            by_sentence[label] = 100 * mean(mean(map(any, row)) for row in found if row)
        if phrases := [hit for row in found for is_word, hit in row if not is_word]:
            by_corpus[label] = 100 * mean(phrases)
    assert scores["recall_by_label"] == pytest.approx(by_sentence)
    assert scores["corpus_recall_by_label"] == pytest.approx(by_corpus)


@pytest.mark.parametrize("convention", ["vgnsl", "pcfg"])
@given(pairs=PAIRS)
def test_labelled_scores_equal_a_count_over_nltks_trees(pairs, convention):
    def chosen(tree):
        kept = counted(tree, convention)
        nodes = brackets(tree if convention == "vgnsl" else without_punctuation(tree))
        nps = {(i, j) for label, i, j in kept if label == "NP"}
        return {
            "labelled_f1": {
                [node for node in nodes if node[1:] == (i, j)][-1] for _, i, j in kept if j - i > 1
            },
            "base_np_f1": {(i, j) for i, j in nps if sum(i <= a < b <= j for a, b in nps) == 1},
        }

    scores = score_trees(*map(ours, zip(*pairs)), convention)
    for name in ("labelled_f1", "base_np_f1"):
        sets = [(chosen(gold)[name], chosen(predicted)[name]) for gold, predicted in pairs]
        matched, total = sum(len(g & p) for g, p in sets), sum(len(g) + len(p) for g, p in sets)
        assert scores[name] == pytest.approx(200 * matched / (total or 1))


@given(PAIRS, PAIRS)
def test_merged_parts_score_as_the_whole(first, second):
    scorers = [BracketScorer() for _ in range(3)]
    for scorer, pairs in zip(scorers, (first, second, first + second)):
        for pair in pairs:
            scorer.add(*ours(pair))
    scorers[0].merge(scorers[1])
    whole = scorers[2].scores()
    for name, value in scorers[0].scores().items():
        assert value == pytest.approx(whole[name])


GOLD = "(ROOT (S (NP-SBJ (DT A) (NN cat)) (VP (VBZ eats) (NP (NN fish))) (. .)))\n"


def test_the_report_of_a_worked_example(score):
    assert score(GOLD, "( ( ( a cat ) eats ) ( fish . ) )").splitlines() == [
        "convention   vgnsl (punctuation kept, whole-sentence span counted)",
        "sentences    1",
        "spans        2 matched, 3 gold, 4 predicted",
        "f1           57.14",
        "precision    50.00",
        "recall       66.67",
        "sentence_f1  57.14",
        "recall NP    100.00",
        "recall VP    0.00",
    ]


def test_labelled_scores_need_labels_in_both_files(score):
    report = score(GOLD, "(S (NP (XX A) (XX cat)) (PP (XX eats) (XX fish)) (XX .))").splitlines()
    assert report[7:9] == ["labelled_f1  66.67", "base_np_f1   66.67"]
    for bare in ("(X (X A cat) eats fish .)", "( ( A cat ) eats fish . )"):
        for texts in ((GOLD, bare), (bare, GOLD)):
            assert not {"labelled_f1", "base_np_f1"} & set(score(*texts, "--json"))


def test_unlabelled_gold_trees_give_no_recall_by_label(score):
    scores = score("( ( a cat ) naps )", "( ( <unk> Cat ) naps )", "--json")
    assert scores["f1"] == 100
    assert scores["recall_by_label"] == scores["corpus_recall_by_label"] == {}


@pytest.mark.parametrize("form", ["brackets", "paper", "jsonl"])
def test_every_output_of_vgnsl_parse_scores_the_same(score, capsys, form):
    path = FIXTURES / "demo/dev_trees.txt"
    assert main(["parse", "--gold", str(path), "--model", "random", "--format", form]) == 0
    gold = read_trees(path)
    expected = score_trees(gold, load_parser("random").parse([tree.tokens for tree in gold]))
    assert score(path.read_text(), capsys.readouterr().out, "--json") == expected


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        ("( a b )\n( c d )", "\n\n( a b )\n( c e )", "predicted.txt, line 4: the tokens don't"),
        ("( a b )\n( c d )", "( a b )\n( c e )", "token 2 is 'e' here and 'd' in "),
        ("( a b )", "( a b c )", "3 tokens here and 2 in "),
        ("( a b )\n( c d )", "( a b )", "predicted.txt: holds 1 trees, but "),
        ("( a b )\n( c d", "( a b )", "gold.txt, line 2: malformed tree"),
        ("( a b )", "a b", "predicted.txt, line 1: malformed tree"),
        ("\n", "( a b )", "gold.txt: holds no trees"),
    ],
)
def test_files_that_do_not_fit_are_refused(score, gold, predicted, message):
    assert message in score(gold, predicted, fails=True)


@pytest.mark.parametrize("failure", ["(())", "()", "(ROOT)"])
def test_a_failed_parse_scores_as_a_tree_with_no_phrases(score, caplog, failure):
    scores = score("( a b )\n( c d )\n( e f )", f"( a b )\n{failure}\n( e f )", "--json")
    assert [scores[name] for name in ("sentences", "matched", "gold", "predicted")] == [3, 2, 3, 2]
    assert "empty parses (1, the first on line 2)" in caplog.text


@pytest.mark.parametrize("empty", ["", "(())"])
def test_an_empty_gold_tree_is_no_failure(score, caplog, empty):
    scores = score("( (-NONE- *) )\n(NP (D a) (N b))", f"{empty}\n( a b )", "--json")
    assert (scores["sentences"], scores["f1"], caplog.text) == (1, 100, "")


@pytest.mark.parametrize(
    "predicted",
    [
        "( ( a cat ) ( eats fish ) )",
        "( ( a cat ) ( , ( eats fish ) ) )",
        "( ( ( a cat ) ( eats fish ) ) <unk> )",
        '["a cat eats fish", [[0, 1], [2, 3], [0, 3]]]',
    ],
)
def test_pcfg_ignores_the_predictions_punctuation(score, predicted):
    scores = score(GOLD, predicted, "--json", "--convention", "pcfg")
    assert (scores["matched"], scores["f1"]) == (2, 100)


def test_missing_punctuation_points_to_the_other_convention(score):
    assert "--convention pcfg" in score(GOLD, "( ( a cat ) ( eats fish ) )", fails=True)
    assert "don't line up" in score(GOLD, "( a cat eats )", "--convention", "pcfg", fails=True)


def test_labelled_json_lines_score_as_their_brackets_do(score):
    labels = [("S", 0, 5), ("NP", 0, 2), ("PP", 2, 4), ("NP", 3, 4)]
    tree = Tree.from_spans(["A", "cat", "eats", "fish", "."], [label[1:] for label in labels])
    tree.labels, tree.label_confidences = labels, [1.0] * 4
    scores = score(GOLD, json.dumps(to_json(tree)), "--json")
    assert scores == score(GOLD, str(tree), "--json")
    assert (round(scores["labelled_f1"]), scores["base_np_f1"]) == (67, 100)


def test_a_leaf_with_a_space_lines_up_with_its_written_form(score):
    assert score("(NP (CD 2\xa01\\/2) (N figs))", "( 2_1/2 figs )", "--json")["f1"] == 100


@pytest.mark.parametrize("name", ["vgnsl", "prpn"])  # the second sorts its batches by length
def test_the_predictions_of_allennlp_evaluate_give_its_own_f1(score, tmp_path, name):
    archive = FIXTURES / f"formats/archive-v1/{name}.tar.gz"
    gold = "".join((FIXTURES / "demo/dev_trees.txt").read_text().splitlines(True)[:41])
    (tmp_path / "trees.txt").write_text(gold)
    files = "--output-file", "scores.json", "--predictions-output-file", "out.jsonl"
    reader = "-o", '{"dataset_reader.max_instances": null}', "--batch-size", 8
    allennlp("evaluate", archive, "trees.txt", *files, *reader, cwd=tmp_path)
    scores = score(gold, (tmp_path / "out.jsonl").read_text(), "--json")
    assert scores["sentences"] == 41
    assert scores["f1"] == pytest.approx(json.loads((tmp_path / "scores.json").read_text())["f1"])


@pytest.mark.parametrize(
    ("predicted", "counts"),
    [
        ("( ( a ( ( ` ` ) ( ( red ( / blue ) ) '' ) ) ) ( sign . ) )", (3, 5)),
        ("( ( a ` ) ( ( ` ( red/blue '' ) ) sign. ) )", (1, 4)),
    ],
)
def test_the_same_text_in_other_tokens_is_scored_on_the_gold_ones(score, predicted, counts):
    gold = "( ( ( a ( `` red/blue '' ) ) sign ) . )"
    scores = score(gold, predicted, "--json")
    assert (scores["matched"], scores["predicted"]) == counts and scores["gold"] == 4
    assert "don't line up" in score(gold, predicted.replace("blue", "green"), fails=True)


def test_allennlp_predict_of_tokenised_captions_is_scored(score, tmp_path):
    caption = "A sign says `` stop '' on a red/blue pole .."
    predict(FIXTURES / "formats/archive-v1/vgnsl.tar.gz", [{"sentence": caption}], tmp_path)
    scores = score(f"( {caption} )", (tmp_path / "out.jsonl").read_text(), "--json")
    assert scores["predicted"] == len(caption.split()) - 1
