"""VG-NSL through AllenNLP's own commands, on the synthetic demo corpus."""

import json
import shutil

import numpy as np
import pytest
import spacy

from tests.conftest import FIXTURES
from tests.support.commands import SMALL, allennlp, evaluate, metrics_of, predict, train
from vgnsl_plugin import InputError, load_parser, read_trees
from vgnsl_plugin.cli import main
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers.trivial import TrivialParser

DEMO = FIXTURES / "demo"
GOLD = read_trees(DEMO / "dev_trees.txt")
CAPTIONS = [tree.tokens for tree in GOLD]
IMAGES = np.load(DEMO / "dev_ims.npy")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "run"
    allennlp("train", "training_configs/vgnsl_hi.jsonnet", "-s", folder)
    return folder


@pytest.fixture
def archive(run, tmp_path):
    """A copy, far from its run and from any .allennlp_plugins."""
    return shutil.copy(run / "model.tar.gz", tmp_path)


def f1(parser):
    return score_trees(GOLD, parser.parse(CAPTIONS))["f1"]


def test_the_config_as_it_stands_beats_random_trees(run):
    chance = max(f1(TrivialParser("random", seed)) for seed in range(5))
    assert f1(load_parser(run / "model.tar.gz")) > chance + 10


def test_retrieval_chose_the_epoch_that_is_stored(run):
    epochs = [json.loads((run / f"metrics_epoch_{n}.json").read_text()) for n in range(30)]
    best = max(epochs, key=lambda epoch: epoch["validation_image_to_text_r1"])
    assert best["validation_image_to_text_r1"] > 80
    assert metrics_of(run)["best_epoch"] == best["epoch"]
    assert f1(load_parser(run)) == best["validation_f1"]


def test_evaluate_takes_captions_with_images_or_trees_alone(run, archive, tmp_path):
    scores = evaluate(archive, DEMO / "dev_caps.txt", tmp_path)
    for name in ("f1", "pcfg_f1", "recall_NP", "image_to_text_r1", "text_to_image_median_rank"):
        assert scores[name] == metrics_of(run)[f"best_validation_{name}"]
    alone = evaluate(archive, shutil.copy(DEMO / "dev_trees.txt", tmp_path / "gold"), tmp_path)
    assert scores.pop("loss") == pytest.approx(metrics_of(run)["best_validation_loss"])
    assert alone == {name: value for name, value in scores.items() if "_to_" not in name}


def test_every_way_of_parsing_gives_the_same_trees(archive, tmp_path, capsys):
    sentences = [*CAPTIONS[:40], [], ["dog"], ["zebras", "(", "Zoë", ")", "graze"], CAPTIONS[0] * 9]
    sentences[-1] = [token for token in sentences[-1] if token != "."]  # one sentence for spaCy
    texts = [" ".join(tokens) for tokens in sentences]
    parser = load_parser(archive)
    expected = [str(parser.parse([tokens])[0]) for tokens in sentences]

    for records, size in [
        ([{"tokens": tokens} for tokens in sentences], 1),
        ([{"sentence": text} for text in texts], 7),
    ]:
        outputs = predict(archive, records, tmp_path, "--batch-size", size)
        assert [output["trees"] for output in outputs] == expected
        assert [output["tokens"] for output in outputs] == sentences
        for output, tree in zip(outputs, parser.parse(sentences)):
            assert list(map(tuple, output["constituents"])) == tree.spans
            assert output["hierplane_tree"]["text"] == " ".join(tree.tokens)

    (tmp_path / "in.txt").write_text("\n".join(texts), "utf-8")
    for options in ([], ["--tokenized"]):
        assert main(["parse", "--model", archive, str(tmp_path / "in.txt"), *options]) == 0
        assert capsys.readouterr().out.splitlines() == expected

    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": archive})
    for size in (1, 5, 100):
        docs = nlp.pipe(texts, batch_size=size)
        assert ["".join(s._.parse_string for s in doc.sents) for doc in docs] == expected


def test_predict_reads_a_corpus_through_the_dataset_reader(archive, tmp_path):
    flags = ["--use-dataset-reader", "--batch-size", 64, "--silent", "--output-file", "out"]
    allennlp("predict", archive, DEMO / "dev_caps.txt", *flags, cwd=tmp_path)
    outputs = map(json.loads, (tmp_path / "out").read_text().splitlines())
    trees = load_parser(archive).parse(CAPTIONS)
    assert [output["trees"] for output in outputs] == list(map(str, trees))


def test_nouns_are_more_concrete_than_function_words(run):
    parser = load_parser(run)
    by_tag = {"NN": [], "DT": [], "IN": []}
    for token, tag in {pair for tree in GOLD for pair in zip(tree.tokens, tree.tags)}:
        by_tag.get(tag, []).append(parser.concreteness(token))
    assert np.median(by_tag["NN"]) > max(by_tag["DT"] + by_tag["IN"])
    assert parser.concreteness("zebra") is None


def test_phrases_fit_their_own_image_best(run):
    parser, wins = load_parser(run), 0
    for row in range(50):
        tokens = CAPTIONS[5 * row]
        own, other = (parser.ground(tokens, IMAGES[row + shift]) for shift in (0, 50))
        words = [(at, at + 1) for at in range(len(tokens))]
        assert {score[:2] for score in own} == {*parser.parse([tokens])[0].spans, *words}
        wins += all(
            sum(getattr(a, name) - getattr(b, name) for a, b in zip(own, other)) > 0
            for name in ("similarity", "concreteness")
        )
    assert wins >= 45
    assert parser.ground([], IMAGES[0]) == []


def test_a_words_concreteness_is_equation_1_over_its_images(run):
    parser, corpus = load_parser(run), read_corpus(DEMO / "train_caps.txt")
    arrays = parser.arrays
    embedding = arrays["embedding"][parser.words["dog"]]
    text = embedding / np.linalg.norm(embedding)
    values = []
    for row in {row for row, tokens in zip(corpus.image_rows, corpus.captions) if "dog" in tokens}:
        (features,) = corpus.features.take(np.array([row]))
        image = (
            arrays["image_weight"] @ (features / np.linalg.norm(features)) + arrays["image_bias"]
        )
        image /= np.linalg.norm(image)
        rivals = [text @ other for other in arrays["negative_images"]]
        rivals += [other @ image for other in arrays["negative_phrases"]]
        values.append(sum(max(text @ image - rival - 0.2, 0) for rival in rivals) / 128)
        (score,) = parser.ground(["dog"], features)
        assert score[2:] == pytest.approx((text @ image, values[-1]), abs=1e-5)
    assert (
        parser.concreteness("Dog") == pytest.approx(np.mean(values), abs=1e-5) and max(values) > 0
    )


def test_the_predictor_grounds_as_the_python_api_does(archive, tmp_path):
    parser, tokens = load_parser(archive), CAPTIONS[0]
    records = [{"tokens": tokens, "image": IMAGES[0].tolist()}, {"tokens": tokens}]
    grounded, plain = predict(archive, records, tmp_path, "--batch-size", 2)
    assert grounded.pop("grounding") == [s._asdict() for s in parser.ground(tokens, IMAGES[0])]
    assert grounded == plain
    assert plain["word_concreteness"] == list(map(parser.concreteness, tokens))


@pytest.mark.parametrize("image", [[0.0] * 95, [np.nan] * 96, "dog.jpg", [[0.0] * 96]])
def test_an_image_that_is_not_features_is_refused(run, image):
    with pytest.raises(InputError, match="the image: must be .*96"):
        load_parser(run).ground(["a", "dog"], image)


@pytest.fixture
def corpus(tmp_path):
    """The demo's dev split, to spoil, and the overrides that train and validate on it."""
    for name in ("caps.txt", "ims.npy", "trees.txt"):
        shutil.copy(DEMO / f"dev_{name}", tmp_path / f"my_{name}")
    path = tmp_path / "my_caps.txt"
    return SMALL | {"train_data_path": path, "validation_data_path": path}


def edit_lines(path, edit):
    path.write_text("".join(line + "\n" for line in edit(path.read_text().splitlines())))


def test_empty_and_one_word_captions_neither_crash_nor_shift(corpus, tmp_path):
    (tmp_path / "my_trees.txt").unlink()
    short = {0: "", 1: "dog", 7: ".", 499: ""}
    edit_lines(tmp_path / "my_caps.txt", lambda old: [short.get(*x) for x in enumerate(old)])
    overrides = {"train_data_path": DEMO / "train_caps.txt", "trainer.num_epochs": 3}
    train(tmp_path / "validated", {"validation_data_path": tmp_path / "my_caps.txt"} | overrides)
    # Each caption that is shifted by even one line has a one-in-five chance of the wrong image.
    clean = evaluate(tmp_path / "validated/model.tar.gz", DEMO / "dev_caps.txt", tmp_path)
    spoilt = metrics_of(tmp_path / "validated")["best_validation_text_to_image_r1"]
    assert clean["text_to_image_r1"] > 50
    assert spoilt == pytest.approx(clean["text_to_image_r1"], abs=100 * len(short) / 500 + 1e-6)


@pytest.mark.parametrize("compiled", [True, False])
def test_batches_of_nothing_but_empty_and_one_word_captions_train(corpus, tmp_path, compiled):
    (tmp_path / "my_trees.txt").unlink()
    edit_lines(tmp_path / "my_caps.txt", lambda old: [""] * 150 + ["dog"] * 200 + old[350:])
    settings = {"data_loader.min_length": 0, "data_loader.shuffle": False}
    train(tmp_path / "run", corpus | settings | {"model.compiled": compiled})
    assert np.isfinite(metrics_of(tmp_path / "run")["training_loss"])
    assert np.isfinite(load_parser(tmp_path / "run").concreteness("dog"))


def test_without_validation_images_the_last_epoch_is_kept(corpus, tmp_path):
    done = train(tmp_path / "run", corpus | {"validation_data_path": DEMO / "dev_trees.txt"})
    assert done.output.index("The last epoch will be kept") < done.output.index("matching_loss")
    metrics = metrics_of(tmp_path / "run")
    assert (metrics["best_epoch"], metrics["validation_f1"]) == (
        1,
        f1(load_parser(tmp_path / "run")),
    )


def test_training_needs_no_validation_data_and_no_plugin_file(corpus, tmp_path):
    train("run", corpus | {"validation_data_path": None}, cwd=tmp_path)
    assert load_parser(tmp_path / "run/model.tar.gz").knows("dog")


def remove_captions(folder):
    (folder / "my_caps.txt").unlink()


def remove_features(folder):
    (folder / "my_ims.npy").unlink()


def lose_a_row(folder):
    np.save(folder / "my_ims.npy", IMAGES[:-1])


def add_nan(folder):
    np.save(folder / "my_ims.npy", np.where(np.arange(100)[:, None] == 42, np.nan, IMAGES))


def lose_a_bracket(folder):
    edit_lines(folder / "my_trees.txt", lambda old: [*old[:-1], old[-1][:-1]])


def narrow_features(folder):
    np.save(folder / "my_ims.npy", IMAGES[:, :50])
    return {"train_data_path": DEMO / "train_caps.txt"}


def select_by_f1(folder):
    return {"trainer.validation_metric": "+f1"}


def select_by_nothing(folder):
    return {"trainer.validation_metric": "+accuracy"}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (remove_captions, ["my_caps.txt", "No such file"]),
        (remove_features, ["train_data_path has no image features"]),
        (lose_a_row, ["my_caps.txt", "my_ims.npy", "500", "99"]),
        (add_nan, ["my_ims.npy", "row 42", "NaN"]),
        (lose_a_bracket, ["my_trees.txt, line 500: malformed tree"]),
        (narrow_features, ["my_caps.txt", "50 wide", "96"]),
        (select_by_f1, ["'f1' would let gold trees choose the checkpoint"]),
        (select_by_nothing, ["'accuracy'", "image_to_text_r1"]),
    ],
)
def test_bad_input_stops_training_at_the_start_with_its_cause(corpus, tmp_path, spoil, words):
    done = train(tmp_path / "run", corpus | (spoil(tmp_path) or {}), check=False)
    assert done.status == 1 and "matching_loss:" not in done.output
    last_line = done.output.strip().splitlines()[-1]
    assert all(word in last_line for word in words), last_line
