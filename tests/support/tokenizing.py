"""spaCy's own tokenizer, and pieces of text that are hard for it."""

from functools import cache

import spacy

from vgnsl_plugin.text.tokenizer import regroup

blank = cache(spacy.blank)


def by_spacy(text, language="en"):
    """The words from one call of spaCy on the whole text."""
    doc = blank(language).tokenizer(text)
    return regroup(doc, 0, [token.text for token in doc])[0]


PIECES = [*"():;.-'\"/ax8,=  \n", ":)", "(:", "):", "'s", "n't", "e.g.", "U.S.", "EE.", "UU.", "km"]
PIECES += ["dog", "It", "’s", "cannot", "Mr", "US", "’", "—", "“", "”"]
