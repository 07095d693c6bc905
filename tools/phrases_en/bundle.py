"""Step 5 of rebuilding phrases_en: add the lemmas, the visible nouns and the calibration."""

import argparse
import pickle
from pathlib import Path

import numpy as np
import spacy
from lemma_rules import learn_lemma_rules
from spacy.tokens import DocBin
from visible_nouns import classify_nouns

from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.systems.labeller.examples import UNCALIBRATED, calibrate
from vgnsl_plugin.systems.syntax.parser import SyntaxParser


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("work", type=Path)
    options.add_argument("wordnet", type=Path, help="WordNet 3.0's folder with index.noun")
    options.add_argument("output", type=Path)
    arguments = options.parse_args()
    settings, arrays, held_out = pickle.loads((arguments.work / "tuned.pickle").read_bytes())
    vocab, files = spacy.blank("en").vocab, sorted(arguments.work.glob("*.spacy"))
    docs = [doc for path in files for doc in DocBin().from_disk(path).get_docs(vocab)]
    rules = learn_lemma_rules(docs, arguments.wordnet)
    nouns = {token.lemma_.lower() for doc in docs for token in doc if token.pos_ == "NOUN"}
    settings["lemmas"] = {tag: own for tag, own in rules.items() if tag in settings["tags"]}
    settings["nouns"] = classify_nouns(nouns, arguments.wordnet, arguments.work)

    arrays = {name: array.astype(np.float16).astype(np.float32) for name, array in arrays.items()}
    parser = SyntaxParser(settings, arrays | {"calibration": UNCALIBRATED})
    parser.calibration = calibrate([(parser.network.score_spans, held_out)], settings["labels"])
    parser.language = "en"
    save_parser(parser, arguments.output, half=True)


if __name__ == "__main__":
    main()
