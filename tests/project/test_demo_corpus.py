import numpy as np

from tests.conftest import FIXTURES
from tools.demo_corpus import write_demo_corpus
from vgnsl_plugin.corpora.reading import read_corpus

DEMO = FIXTURES / "demo"


def test_the_committed_files_are_what_the_generator_writes(tmp_path):
    write_demo_corpus(tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written == {name: (DEMO / name).read_bytes() for name in written}
    assert sum(map(len, written.values())) < 1_000_000


def test_the_captions_are_varied_and_have_labelled_trees():
    train, dev = read_corpus(DEMO / "train_caps.txt"), read_corpus(DEMO / "dev_caps.txt")
    assert len({word for caption in train.captions for word in caption}) > 100
    assert {label for tree in dev.trees for label, _, _ in tree.labels} == {"S", "NP", "VP", "PP"}


def test_the_features_tell_what_the_captions_mention():
    def mentions(corpus, word):
        said = np.array([word in caption for caption in corpus.captions])
        return said.reshape(-1, 5).any(1)

    train, dev = read_corpus(DEMO / "train_caps.txt"), read_corpus(DEMO / "dev_caps.txt")
    for word in ("dog", "kite", "beach"):
        weights = np.linalg.lstsq(train.features.take(np.arange(1500)), mentions(train, word), None)
        guessed = dev.features.take(np.arange(100)) @ weights[0] > 0.5
        assert guessed.any()
        assert (guessed == mentions(dev, word)).mean() > 0.97
