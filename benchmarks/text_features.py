"""A control for one caption a photo: features made from the caption, with no photo in them."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from vgnsl_plugin.files import read_lines


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("captions", type=Path, help="one caption a line")
    options.add_argument("output", type=Path, help="a .npy file, with one TF-IDF row a caption")
    arguments = options.parse_args()
    # As wide as the ResNet's features, so that the guide keeps its size.
    vectors = TfidfVectorizer(max_features=2048).fit_transform(read_lines(arguments.captions))
    with arguments.output.open("xb") as file:
        np.save(file, vectors.toarray().astype(np.float32))


if __name__ == "__main__":
    main()
