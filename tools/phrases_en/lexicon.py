"""Step 6 of rebuilding phrases_en: correct its nouns, and write the word lists, from WordNet.

The teacher takes `leaves` for the plural of `leave`, so plurals are learnt from WordNet alone. This
step changes no weight. Run it again after any change to `nouns.txt` or `meaning/words/plurals.txt`.
"""

import argparse
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from lemma_rules import inflected, shortest_rules
from wordnet import Nouns

from vgnsl_plugin import load_parser
from vgnsl_plugin.meaning.word_lists import FOLDER, word_list
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.parsers.syntax import Visibility
from vgnsl_plugin.systems.syntax.lexicon import (
    WORD_START,
    LemmaRules,
    apply_lemma_rules,
    visibility_by_ending,
)
from vgnsl_plugin.systems.syntax.parser import SyntaxParser

# Animals, artifacts, the body, food, natural objects and plants; then groups, places, people,
# phenomena, shapes, substances, and writing, among WordNet's classes.
_THINGS = {5, 6, 8, 13, 17, 20}
_MAYBE_THINGS = _THINGS | {3, 14, 15, 18, 19, 25, 27, 10}
_PLURALS = {"people": "people", "leaves": "leaf", "bases": "base", "axes": "axe", "dice": "dice"}
_PLURALS |= {"data": "data", "media": "media", "graffiti": "graffiti", "passersby": "passerby"}
_DOUBLES = re.compile("[^aeiou]+[aeiou][^aeiouwxy]$")  # `tap` gives `tapping`, and not `taping`
_NOTICE = "# From WordNet 3.0, copyright 2006 by Princeton University, under the WordNet licence."


def labelled_nouns() -> dict[str, str]:
    """From a lemma to the name of its `Visibility`."""
    labels: dict[str, str] = {}
    name = ""
    for line in Path(__file__).with_name("nouns.txt").read_text("utf-8").splitlines():
        if line.isupper():
            name = line
        elif not line.startswith("#"):
            labels |= dict.fromkeys(line.split(), name)
    return labels


def plural_rules(wordnet: Nouns, ours: Iterable[str]) -> LemmaRules:
    """If two nouns have one plural, as `cross` and `crosse` do, the commoner one gets it."""
    ours = set(ours)
    nouns = {n for n in wordnet.senses if n.isalpha() and wordnet.common_senses(n)} | ours

    def frequency(noun: str) -> tuple[bool, int, int, str]:
        return noun in ours, wordnet.counts[noun], len(wordnet.senses.get(noun, [])), noun

    singulars = defaultdict(list)
    for noun in nouns:
        # The tagger may take a singular for a plural. `arms` is in WordNet too, but is no singular.
        is_singular = noun.endswith("ss") or noun[:-1] not in nouns
        if is_singular and noun.endswith(("ss", "us", "is", "as", "os", "ns", "ics")):
            singulars[noun].append(noun)
        if len(noun) > 1:
            singulars[inflected(noun, "s")].append(noun)
        if noun.endswith(("o", "ch")):
            singulars[noun + ("es" if noun[-1] == "o" else "s")].append(noun)
        if noun.endswith("man"):
            singulars[noun[:-3] + "men"].append(noun)
    for plural, own in wordnet.irregular.items():
        singulars[plural] += [noun for noun in own if noun in nouns and noun != plural]
    lemmas = {plural: max(own, key=frequency) for plural, own in singulars.items() if own}
    lemmas = {noun: noun for noun in nouns if not noun.endswith("s")} | lemmas
    names = [noun for noun in wordnet.senses if noun.isalpha() and noun not in nouns]
    lemmas = {name: name for name in names if name.endswith(("as", "is", "us", "os"))} | lemmas
    lemmas |= {noun: noun for noun in word_list("plurals")} | _PLURALS
    # Only -s and -men are rules for unknown words. `alveoli` must not make `ghibli` a plural.
    rules = shortest_rules({w: lemmas[w] for w in sorted(lemmas) if w.endswith(("s", "men"))})
    rules = {ending: rule for ending, rule in rules.items() if ending.endswith(("s", "men"))}
    wrong = [word for word in sorted(lemmas) if apply_lemma_rules(word, rules) != lemmas[word]]
    return rules | {WORD_START + word: (len(word), lemmas[word]) for word in wrong}


def verb_rules(rules: LemmaRules, ending: str, wordnet: Nouns) -> LemmaRules:
    """The `rules`, but that `swinging` is a form of `swing`, and not of the rare `swinge`."""
    rules = dict(rules)
    for verb in filter(str.isalpha, wordnet.verb_counts):
        lemma = apply_lemma_rules(form := inflected(verb, ending), rules)
        is_rival = lemma.removesuffix("e") == verb.removesuffix("e")
        is_better = wordnet.verb_counts[lemma] < wordnet.verb_counts[verb] or _DOUBLES.match(lemma)
        if is_rival and lemma != verb and is_better and not _DOUBLES.match(verb):
            rules[WORD_START + form] = (len(form), verb)
    return rules


def verdicts(parser: SyntaxParser, wordnet: Nouns) -> dict[str, list[str]]:
    """The setting `nouns`. Our labels come first. A noun with no physical sense is not visible."""
    known = {n: name for name, own in parser.to_state()[0]["nouns"].items() for n in own}
    for noun in filter(str.isalpha, wordnet.senses):
        classes = {wordnet.synsets[sense].category for sense in wordnet.common_senses(noun)}
        if classes and not classes & _MAYBE_THINGS:
            known[noun] = "NEVER"
    nouns = defaultdict(list)
    for noun, name in sorted((known | labelled_nouns()).items()):
        if name != visibility_by_ending(noun).name:
            nouns[name].append(noun)
    return dict(nouns)


def is_fixed_compound(noun: str, wordnet: Nouns, visible: set[str]) -> bool:
    """Whether it is a thing but no kind of its last word: `sea lion`, but not `straw hat`."""
    *before, last = noun.split()
    sense = wordnet.senses[noun][0]
    synset, above = wordnet.synsets[sense], wordnet.ancestors(sense)
    if not before or not "".join(before).isalpha() or synset.category not in _THINGS:
        return False
    if not {"of", "the", "a", "and", "in"}.isdisjoint(before):
        return False
    if synset.is_instance:  # a landmark
        return synset.category == 6
    senses = wordnet.common_senses(last)
    if noun not in synset.words or not senses or not above.isdisjoint(senses):
        return False
    # In a caption, a `black cat` is a cat and no marten, and a `coral necklace` is no plant.
    is_literal = before[0] in wordnet.adjectives or synset.category == 20
    is_literal |= not above.isdisjoint(wordnet.synsets[senses[0]].hypernyms)
    return not (is_literal and last in visible)


def is_place(noun: str, wordnet: Nouns) -> bool:
    """Whether it is mostly the name of a town, a region, a country or a continent."""
    sense = wordnet.senses[noun][0]
    kinds = {wordnet.senses[kind][0] for kind in ("district", "geographical area", "continent")}
    is_name = wordnet.synsets[sense].is_instance and not wordnet.common_senses(noun)
    return is_name and noun.replace(" ", "").isalpha() and bool(kinds & wordnet.ancestors(sense))


def write_list(name: str, about: str, entries: Iterable[str]) -> None:
    lines = textwrap.wrap(" ".join(f"{e.replace(' ', '_')}," for e in sorted(entries)), 100)
    body = "\n".join(line.rstrip(",").replace("_", " ") for line in lines)
    header = f"# {about} Written by tools/phrases_en/lexicon.py.\n{_NOTICE}"
    (FOLDER / f"{name}.wordnet.txt").write_text(f"{header}\n{body}\n", "utf-8")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("wordnet", type=Path, help="WordNet 3.0's folder with index.noun")
    options.add_argument("model", type=Path, help="the folder that bundle.py wrote")
    arguments = options.parse_args()
    wordnet, labels, old = Nouns(arguments.wordnet), labelled_nouns(), load_parser(arguments.model)
    assert isinstance(old, SyntaxParser)
    settings, arrays = old.to_state()
    # The tagger takes some rare plurals for singulars, so both tags get the same rules.
    plurals = plural_rules(wordnet, labels)
    lemmas = settings["lemmas"] | {"NNS NOUN": plurals, "NN NOUN": plurals}
    for tag, ending in {"VBG": "ing", "VBD": "ed", "VBN": "ed", "VBZ": "s"}.items():
        lemmas[f"{tag} VERB"] = verb_rules(lemmas[f"{tag} VERB"], ending, wordnet)
    parser = SyntaxParser(settings | {"lemmas": lemmas, "nouns": verdicts(old, wordnet)}, arrays)
    parser.language = old.language
    save_parser(parser, arguments.model, half=True)

    common = {n for n in wordnet.senses if n.isalpha() and wordnet.common_senses(n)} | {*labels}
    visible = {n for n in common if parser.visibility(n) != Visibility.NEVER and len(n) > 1}
    write_list("nouns", "Common nouns that may be visible.", visible)
    compounds = [noun for noun in wordnet.senses if is_fixed_compound(noun, wordnet, visible)]
    write_list("compounds", "Compounds that are no kind of their last word.", compounds)
    places = {noun for noun in wordnet.senses if is_place(noun, wordnet)} - {*labels}
    write_list("places", "Towns, regions and countries.", places)


if __name__ == "__main__":
    main()
