"""What the model knows of single words: their lemmas, and which nouns name visible things."""

from vgnsl_plugin.parsers.syntax import Visibility

WORD_START = "^"

LemmaRules = dict[str, tuple[int, str]]
"""For one tag: from an ending to how many letters the lemma drops, and what it adds.

An ending that starts with `WORD_START` is a whole word.
"""

_ABSTRACT_ENDINGS = ("ness", "ity", "ism", "tion", "sion", "nce", "ncy", "ment", "hood", "ology")


def apply_lemma_rules(word: str, rules: LemmaRules) -> str:
    """The lemma of a lower-case word, by the rule for its longest ending.

    >>> apply_lemma_rules("ponies", {"s": (1, ""), "ies": (3, "y"), "^ties": (1, "")})
    'pony'
    """
    marked = WORD_START + word[-30:] if rules else ""
    for start in range(len(marked)):
        if rule := rules.get(marked[start:]):
            return word[: max(len(word) - rule[0], 0)] + rule[1] or word
    return word


def visibility_by_ending(noun: str) -> Visibility:
    """For a noun that the model's list lacks. Most rare nouns in captions are concrete."""
    return Visibility.NEVER if noun.endswith(_ABSTRACT_ENDINGS) else Visibility.ALWAYS
