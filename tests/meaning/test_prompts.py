"""The tagger of prompts: which texts it reads, its arithmetic, and the chunks that it makes."""

import json
import runpy

import numpy as np
import pytest
import safetensors.numpy
import torch

from tests.conftest import ROOT
from vgnsl_plugin.meaning.analysis import analyse
from vgnsl_plugin.meaning.prompts import Tagger, cue_rows, cues_of
from vgnsl_plugin.tables import find_objects


def test_a_text_is_a_prompt_unless_it_ends_as_a_sentence():
    prompts = ["a crab", "A crab. A gull", "a crab, a gull,", "A crab. --no gulls"]
    prose = ["A crab.", "a crab .", "A crab!", 'It says "Crabs."', "</s>A crab.</s>", "Crabs?\n"]
    a = analyse([*prompts, "", None, *prose])
    assert set(a.text[a.in_prompt]) == set(range(len(prompts)))
    assert not a.object_chance[~a.in_prompt].any()


def test_the_tagger_computes_what_torch_trained(tmp_path):
    a = analyse(["A red crab. a gull, concept art", "Not this one.", "crab", "two zorbs on a crab"])
    tokens, words = np.flatnonzero(a.in_prompt), ["a", "art", "crab", "gull", "red", ","]
    found = cues_of(a, tokens)
    cues = sorted({f"{kind} {name}" for kind, (names, _) in found.items() for name in names})
    torch.manual_seed(0)
    build = runpy.run_path(ROOT / "tools/prompts_en/model.py")["Model"]
    model = build(torch.randn(len(words), 5).numpy(), len(cues)).eval()
    for weight in model.parameters():  # torch's initial ones give all tokens about 0.5
        torch.nn.init.normal_(weight, std=0.2)
    arrays = {name: np.ascontiguousarray(array) for name, array in model.arrays().items()}
    header = {"settings": json.dumps({"words": words, "cues": cues})}
    safetensors.numpy.save_file(arrays, tmp_path / "tagger", header)

    ids = torch.tensor([words.index(w) + 1 if w in words else 0 for w in a.lower[tokens]])
    rows = torch.from_numpy(cue_rows(found, {cue: n for n, cue in enumerate(cues, 1)}).T)
    texts = zip(ids.split([9, 1, 5]), rows.split([9, 1, 5]))
    expected = torch.cat([model(x[None], y[None])[0] for x, y in texts]).sigmoid().detach()
    assert expected.std() > 0.02
    np.testing.assert_allclose(Tagger(tmp_path / "tagger")(a, tokens), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("two red bicycles illustration", [("two red bicycles", ["red"], 2)]),
        ("cracked pavement texture", [("cracked pavement", ["cracked"], None)]),
        (
            "old wizard long beard green eyes",
            [
                ("old wizard", ["old"], None),
                ("long beard", ["long"], None),
                ("green eyes", ["green"], None),
            ],
        ),
        ("a meadow --no wooden fences tall trees", [("a meadow", [], None)]),
    ],
)
def test_a_noun_inside_a_run_of_keywords_keeps_its_own_words(text, rows):
    found = find_objects([text])
    assert [*zip(found["text"], found["modifiers"], found["number"])] == rows
