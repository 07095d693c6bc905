"""Step 1 of rebuilding phrases_en: label texts with en_core_web_trf's tags, lemmas and heads.

Each source becomes a spaCy `DocBin` in the work folder. A finished source is not labelled again.
"""

from collections.abc import Iterator
from pathlib import Path

import spacy
import torch
from options import parse_options
from spacy.tokens import DocBin
from texts import lines, long_captions, prompts
from tqdm import tqdm

from vgnsl_plugin import read_trees
from vgnsl_plugin.trees.escaping import unescape


def sources(data: Path) -> Iterator[tuple[str, list[str]]]:
    """The name and the raw texts of each source."""
    yield "long_captions", long_captions(data)
    yield "coco", lines(data / "coco_objects/train_caps.txt")[::12]
    yield "prompts", prompts(data)
    for name in ("masc", "gum"):
        trees = read_trees(data / f"treebanks/{name}.txt.gz")
        yield name, [" ".join(map(unescape, tree.tokens)) for tree in trees]


def multiply_in_bfloat16(network: torch.nn.Module) -> None:
    """Three times as fast on a CPU with avx512_bf16. About one label in a thousand changes."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bfloat16()
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].bfloat16())
            layer.register_forward_hook(lambda _, inputs, output: output.float())


def main() -> None:
    options = parse_options(__doc__, offer_bfloat16=True)
    options.work.mkdir(parents=True, exist_ok=True)
    teacher = spacy.load("en_core_web_trf", exclude=["ner"])
    if options.bfloat16:
        for layer in teacher.get_pipe("transformer").model.walk():
            for shim in layer.shims:
                multiply_in_bfloat16(shim._model)
    for name, texts in sources(options.data):
        if not (path := options.work / f"{name}.spacy").exists():
            texts.sort(key=len)  # so that a batch needs little padding
            docs = tqdm(teacher.pipe(texts, batch_size=32), name, len(texts))
            DocBin(docs=docs).to_disk(path)


if __name__ == "__main__":
    main()
