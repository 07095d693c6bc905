"""Rules on word endings that reproduce the teacher's lemmas."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from pathlib import Path

from spacy.tokens import Doc

from vgnsl_plugin.systems.syntax.lexicon import WORD_START, LemmaRules
from vgnsl_plugin.text.words import normalise

# For each inflected tag: WordNet's part of speech, and the regular ending.
_INFLECTED = {
    "NNS NOUN": ("noun", "s"),
    "VBZ VERB": ("verb", "s"),
    "VBG VERB": ("verb", "ing"),
    "VBD VERB": ("verb", "ed"),
    "VBN VERB": ("verb", "ed"),
}


def learn_lemma_rules(docs: Iterable[Doc], wordnet: Path) -> dict[str, LemmaRules]:
    """Each tag's rules. WordNet adds the inflections of words that the docs lack."""
    votes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for doc in docs:
        for token in doc:
            if token.pos_ not in ("PROPN", "SPACE"):
                lemma = token.lemma_ if token.lemma_ == "I" else normalise(token.lemma_)
                votes[f"{token.tag_} {token.pos_}"][normalise(token.text)][lemma] += 1
    lemmas = {
        tag: {w: c.most_common(1)[0][0] for w, c in own.items()} for tag, own in votes.items()
    }
    for tag, (part, ending) in _INFLECTED.items():
        lemmas[tag] = _inflections(wordnet, part, ending) | lemmas[tag]
    rules = {tag: shortest_rules(own) for tag, own in lemmas.items()}
    return {tag: own for tag, own in rules.items() if own}


def _inflections(wordnet: Path, part: str, ending: str) -> dict[str, str]:
    """From inflected form to lemma: the regular and irregular forms of WordNet's words."""
    words = [line.split()[0] for line in (wordnet / f"index.{part}").read_text().splitlines()]
    forms = {inflected(word, ending): word for word in words if word.isalpha() and len(word) > 2}
    for line in (wordnet / f"{part}.exc").read_text().splitlines():
        form, lemma = line.split()[:2]
        kind = "ing" if form.endswith("ing") else "s" if form.endswith("s") else "ed"
        if form.isalpha() and (part == "noun" or kind == ending):
            forms[form] = lemma
    return forms


def inflected(word: str, ending: str) -> str:
    """The regular form of `word` with the ending "s", "ed" or "ing"."""
    if ending != "ing" and word[-1] == "y" and word[-2] not in "aeiou":
        return word[:-1] + ("ies" if ending == "s" else "ied")
    if ending == "s":
        return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    keeps_e = ending == "ing" and word.endswith(("ee", "oe", "ye"))
    return (word if keeps_e else word.removesuffix("e")) + ending


def shortest_rules(lemmas: dict[str, str]) -> LemmaRules:
    """An ending gets a rule if most of its words need another than the shorter ending's."""
    rules: LemmaRules = {}

    def visit(ending: str, words: list[tuple[str, tuple[int, str]]], rule: tuple[int, str]) -> None:
        counts = Counter(own for _, own in words)
        best, count = counts.most_common(1)[0]
        is_whole = ending.startswith(WORD_START)
        # One irregular word must not become a rule for all that end like it.
        is_general = count > max(counts[rule], 2) and best[0] <= len(ending)
        if ending and best != rule and (is_whole or is_general):
            rules[ending] = rule = best
        if set(counts) != {rule} and not is_whole:
            longer = defaultdict(list)
            for word, own in words:
                longer[word[-len(ending) - 1 :]].append((word, own))
            for key in sorted(longer):
                visit(key, longer[key], rule)

    edits = []
    for word, lemma in lemmas.items():
        shared = len(commonprefix([word, lemma]))
        edits.append((WORD_START + word, (len(word) - shared, lemma[shared:])))
    visit("", edits, (0, ""))
    return rules
