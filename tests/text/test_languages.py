"""Noticing text in another language, without a false alarm for prompts, tags or names."""

import pytest

from vgnsl_plugin.text.languages import looks_foreign

SENTENCES = {
    "en": "An old man sits on a bench in the park.",
    "de": "Ein alter Mann sitzt auf einer Bank im Park.",
    "fr": "Un vieil homme est assis sur un banc.",
    "es": "Un perro corre en la playa.",
    "it": "Un cane corre sulla spiaggia.",
    "pt": "Um cachorro corre na praia.",
    "nl": "Een hond rent op het strand.",
    "pl": "Pies biegnie przez zieloną łąkę.",
    "tr": "Bir köpek çimlerin üzerinde koşuyor.",
    "vi": "Một con chó đang chạy trên cỏ.",
    "ru": "Собака бежит по пляжу.",
    "ja": "犬が浜辺を走っている。",
    "th": "สุนัขวิ่งบนชายหาด",
}


@pytest.mark.parametrize("model", ["en", "de", "ja", "ru"])
@pytest.mark.parametrize("form", [str, str.split])
def test_only_the_models_own_language_passes(model, form):
    assert [k for k, text in SENTENCES.items() if not looks_foreign([form(text)], model)] == [model]


@pytest.mark.parametrize(
    "text",
    [
        "1girl,solo,smile",
        "masterpiece, en plein air, trompe l'oeil, art nouveau, chiaroscuro, crème brûlée",
        "Ludwig van Beethoven Leonardo da Vinci Rio de Janeiro Zdzisław Beksiński",
        "A poster of Der Herr Und Das Meer",
        "a (brown owl:1.3) in a (dark forest:0.8) <lora:ink_v3:0.7>",
        'A neon sign that says "東京ラーメン" above a door',
        "ｆｕｌｌ ｗｉｄｔｈ 𝐛𝐨𝐥𝐝 🐕🐕🐕",
        "12345 !!!",
        "",
    ],
)
def test_english_prompts_tags_and_names_pass(text):
    assert not looks_foreign([text], "en")


def test_a_few_foreign_rows_pass_and_so_does_anything_without_a_known_language():
    assert not looks_foreign([SENTENCES["de"], *[SENTENCES["en"]] * 9], "en")
    assert not any(looks_foreign([SENTENCES["de"]], language) for language in (None, "sw"))
    assert not looks_foreign([], "en")
