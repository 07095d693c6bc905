"""Raw Japanese gives the same words in training, on the command line and in spaCy."""

import sys

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import train
from tests.support.grammar import TINY
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.cli import main
from vgnsl_plugin.text import tokenizer
from vgnsl_plugin.text.tokenizer import regroup, tokenize

pytest.importorskip("sudachipy")
BLANK = spacy.blank("ja")


def test_compounds_stay_whole():
    assert (
        " ".join(tokenize("猫が冷蔵庫の上にいます。", "ja")) == "猫 が 冷蔵庫 の 上 に い ます 。"
    )


def test_the_tokens_are_those_of_coco_japanese(real_data):
    lines = (real_data / "coco_japanese/dev_caps.txt").read_text().splitlines()
    assert [tokenize(line.replace(" ", ""), "ja") for line in lines] == [*map(str.split, lines)]


PIECES = ["冷蔵庫", "アイスクリーム", "の", "犬", "。", " ", "\u3000", "\n", "T-シャツ", "New York"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_spacys_shorter_tokens_are_grouped_into_the_same_words(text):
    doc = BLANK(text)
    words, _ = regroup(doc, 0, [token.text for token in doc])
    assert words == tokenize(text, "ja")


@pytest.mark.parametrize("gap", ["", " "])
def test_a_text_beyond_sudachis_limit_is_tokenised(gap):
    assert tokenize(f"犬が走る。{gap}" * 4000, "ja") == ["犬", "が", "走る", "。"] * 4000


def test_a_missing_tokenizer_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    with pytest.raises(InputError, match=r"raw Japanese needs .*pip install .*\[ja\]"):
        tokenizer._Tokenizer("ja")


def test_from_raw_captions_to_trees(tmp_path, capsys):
    nouns = ["犬", "猫", "冷蔵庫", "自転車", "男性", "電車"]
    captions = [f"{a}が{b}の{place}にいます。" for a in nouns for b in nouns for place in "上前横"]
    (tmp_path / "captions.txt").write_text("\n".join(captions))
    data = dict.fromkeys(["train_data_path", "validation_data_path"], tmp_path / "captions.txt")
    small = {key: value for key, value in TINY.items() if "guide" not in key}
    settings = data | small | {"model.drafts.training.min_steps": 0}
    train(tmp_path / "run", settings, config="coco_japanese")

    model, text = str(tmp_path / "run/model.tar.gz"), "猫が冷蔵庫の上にいます。"
    parser = load_parser(model)
    assert parser.knows("冷蔵庫") and parser.language == "ja"
    (tree,) = parser.parse([tokenize(text, "ja")])
    (tmp_path / "in.txt").write_text(text)
    capsys.readouterr()
    assert main(["parse", str(tmp_path / "in.txt"), "--model", model]) == 0
    assert capsys.readouterr().out == f"{tree}\n"
    nlp = spacy.blank("ja")
    nlp.add_pipe("vgnsl_parser", config={"model": model})
    doc = nlp(text * 2)
    phrases = ["".join(tree.tokens[i:j]) for i, j in tree.spans] + ["冷蔵庫"]
    assert sorted(span.text for span in doc.spans["constituents"]) == sorted(phrases * 2)
