"""Intervals and p-values against SciPy, and their coverage on simulated systems."""

import json

import numpy as np
import pytest
from scipy import stats

from tests.conftest import FIXTURES
from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.cli import main
from vgnsl_plugin.evaluation import significance
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.evaluation.significance import bootstrap, compare, compare_parses, compare_runs


def simulate(draw, sentences, accuracies):
    """Counts of systems that each find a span with their accuracy, which is so their true F1.

    They share each sentence's length and difficulty, as real systems do.
    """
    spans, ease = draw.integers(3, 12, sentences), draw.uniform(-0.2, 0.2, sentences)
    matched = draw.binomial(spans, np.array(accuracies)[:, None] + ease)
    return 2 * np.stack(np.broadcast_arrays(matched, spans), axis=-1)


def f1(counts):
    return 100 * counts[..., 0].sum(axis=-1) / counts[..., 1].sum(axis=-1)


def test_the_interval_is_scipys_paired_bootstrap():
    a, b = simulate(np.random.default_rng(0), 200, [0.5, 0.53])
    expected = stats.bootstrap(
        [np.arange(200)], lambda i, axis: f1(b[i]) - f1(a[i]), method="percentile", rng=1
    )
    found = compare_parses(a, b)
    assert found.difference == pytest.approx(f1(b) - f1(a))
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.2)
    assert compare_parses(a, b) == found != compare_parses(a, b, seed=1)
    # With one seed each, the interval over runs has only the sentences to count.
    assert compare_runs(a[None], b[None])[:3] == pytest.approx(found[:3], abs=0.2)


def test_the_p_value_is_scipys_exact_permutation_test():
    both = np.concatenate(simulate(np.random.default_rng(1), 12, [0.45, 0.6]))
    both[12:15, 1] += 1  # a parser may predict fewer spans than the other
    expected = stats.permutation_test(
        [np.arange(12), np.arange(12, 24)],
        lambda i, j, axis: f1(both[j]) - f1(both[i]),
        permutation_type="samples",
    )
    assert 0.02 < expected.pvalue < 0.5
    assert compare_parses(both[:12], both[12:]).p_value == pytest.approx(expected.pvalue, abs=0.012)


@pytest.mark.parametrize("paired", [False, True])
def test_with_identical_sentences_the_interval_over_runs_is_scipys_t_test(paired):
    scores = [40, 47, 43], [50, 66, 52]
    a, b = (np.array([[[score, 100]] * 4 for score in system]) for system in scores)
    test = stats.ttest_rel if paired else lambda *x: stats.ttest_ind(*x, equal_var=False)
    expected = test(scores[1], scores[0])
    found = compare_runs(a, b, same_runs=paired)
    assert found[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_the_bootstrap_covers_the_true_difference(monkeypatch):
    monkeypatch.setattr(significance, "RESAMPLES", 250)
    draw = np.random.default_rng(2)
    found = [compare_parses(*simulate(draw, 60, [0.5, 0.54]), seed) for seed in range(400)]
    assert 0.91 < np.mean([d.low < 4 < d.high for d in found]) < 0.98
    equal = [compare_parses(*simulate(draw, 60, [0.5, 0.5]), seed) for seed in range(400)]
    assert 0.02 < np.mean([d.p_value < 0.05 for d in equal]) < 0.08


@pytest.mark.parametrize(
    ("seeds", "spreads"), [((3, 3), (0.04, 0.02)), ((1, 5), (0, 0.04)), ((3, 3), (0.002, 0.002))]
)
def test_the_interval_over_runs_covers_the_true_difference(seeds, spreads):
    draw, covered = np.random.default_rng(3), []
    for _ in range(400):
        systems = map(draw.normal, (0.5, 0.54), spreads, seeds)
        counts = simulate(draw, 1000, np.concatenate(list(systems)))
        found = compare_runs(counts[: seeds[0]], counts[seeds[0] :])
        covered.append(found.low < 4 < found.high)
    assert 0.92 < np.mean(covered) <= 0.9975


def test_no_evidence_is_no_significance():
    a, b = simulate(np.random.default_rng(4), 40, [0.2, 0.8])
    assert compare_parses(a, a) == compare_runs(a[None], a[None]) == (0, 0, 0, 1)
    assert compare_parses(a[:1], b[:1]).p_value == compare_runs(a[None, :1], b[None, :1])[3] == 1
    assert compare_parses(0 * a, 0 * b) == (0, 0, 0, 1)  # no sentence has a span


@pytest.mark.parametrize("convention", ["vgnsl", "pcfg"])
def test_vgnsl_score_compares_two_files(tmp_path, capsys, convention):
    gold_file = FIXTURES / "demo" / "dev_trees.txt"
    gold, expected = read_trees(gold_file), []
    for name in ("left", "right_punct"):
        trees = load_parser(name).parse([tree.tokens for tree in gold])
        (tmp_path / name).write_text("\n".join(map(str, trees)))
        expected.append(score_trees(gold, trees, convention)["f1"])
    files = [str(path) for path in (gold_file, tmp_path / "left", tmp_path / "right_punct")]
    assert main(["score", *files, "--convention", convention, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found["a"]["f1"], found["b"]["f1"]] == expected
    assert found["difference"] == pytest.approx(expected[1] - expected[0])
    assert 0 < found["low"] < found["difference"] < found["high"] and found["p_value"] < 0.001
    assert main(["score", *files, "--convention", convention]) == 0
    assert f"95% interval {found['low']:+.2f} to {found['high']:+.2f}" in capsys.readouterr().out

    (tmp_path / "right_punct").write_text(str(trees[0]))
    assert main(["score", *files]) == main(["score", files[0], "-", "-"]) == 1
    errors = capsys.readouterr().err
    assert "right_punct: holds 1 trees" in errors and "only one of the files" in errors


def test_several_scores_of_any_statistics_get_scipys_intervals():
    draw = np.random.default_rng(2)
    a = np.column_stack([draw.random(150), draw.integers(0, 3, 150), np.ones(150)])
    b = a + np.column_stack([draw.normal(0.02, 0.1, 150), np.zeros((150, 2))])

    def means(sums):
        return sums[..., :2] / sums[..., 2:]

    for column, found in enumerate(bootstrap(a, means)):
        expected = stats.bootstrap([a[:, column]], np.mean, method="percentile", rng=1)
        assert found == pytest.approx(
            (a[:, column].mean(), *expected.confidence_interval), abs=0.01
        )
    moved, same = compare(a, b, means, resamples=4100)
    assert moved.p_value == pytest.approx(stats.ttest_rel(a[:, 0], b[:, 0]).pvalue, abs=0.02)
    assert same == (0, 0, 0, 1)
