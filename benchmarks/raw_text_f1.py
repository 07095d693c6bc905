"""F1 from gold tokens, and from the same sentences as running text through a blank spaCy pipeline.

spaCy does its own tokenising and sentence splitting. Phrases are compared by their characters,
with punctuation kept and the whole sentence counted (the `vgnsl` convention).
"""

import argparse

import spacy
from nltk.tokenize.treebank import TreebankWordDetokenizer
from spacy.tokens import Doc
from spacy.training import Example

from vgnsl_plugin import Tree, load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees


def f1_from_raw_text(trees: list[Tree], model: str | None) -> float:
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": model})
    examples = []
    for tree in trees:
        words = ['"' if token in ("``", "''") else token for token in tree.tokens]
        gold = Doc(nlp.vocab, words=words)
        gold.spans["constituents"] = [gold[start:end] for start, end in tree.spans]
        examples.append(Example(nlp.make_doc(TreebankWordDetokenizer().detokenize(words)), gold))
    return 100 * nlp.evaluate(examples)["constituents_f"]


def f1_from_gold_tokens(trees: list[Tree], model: str | None) -> float:
    return score_trees(trees, load_parser(model).parse([tree.tokens for tree in trees]))["f1"]


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("trees", help="a file of English gold trees")
    options.add_argument("--model", help="as for `vgnsl parse` (default: the bundled grammar)")
    arguments = options.parse_args()
    gold_trees = read_trees(arguments.trees)
    print(f"F1 from gold tokens  {f1_from_gold_tokens(gold_trees, arguments.model):.2f}")
    print(f"F1 from raw text     {f1_from_raw_text(gold_trees, arguments.model):.2f}")
