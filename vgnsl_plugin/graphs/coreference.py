"""Coreference: rules of agreement exclude some antecedents, and a network ranks the rest."""

from collections import defaultdict

import numpy as np

from vgnsl_plugin.graphs.features import in_first_sentence
from vgnsl_plugin.graphs.network import Network
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import Mentions


def find_referents(a: Analysis, nouns: Mentions, network: Network) -> list[list[int]]:
    """For each of the `nouns` and pronouns, the first mention of each entity that it refers to.

    That is itself if it is new, and several mentions for the "they" of "a boy and a girl".
    """
    own, other, cues = candidates(a, nouns, network.settings["cues"])
    scores = network.apply("antecedent", np.maximum(network.apply("cues", cues), 0))[:, 0]
    order = scores.argsort(kind="stable")[np.count_nonzero(scores <= 0) :]
    best = dict(zip(own[order].tolist(), other[order].tolist()))
    referents, group = [[n] for n in range(len(nouns.last))], a.first_conjunct[nouns.head]
    is_they = a.is_word(network.settings["cues"]["words"]["they"])[nouns.last]
    for node, earlier in sorted(best.items()):
        referents[node] = referents[earlier]
        if is_they[node]:
            joined = [n for n in range(node)[-16:] if group[n] == group[earlier]]
            referents[node] = sorted({first for n in joined for first in referents[n]})
    return referents


def candidates(a: Analysis, nouns: Mentions, lists: dict) -> tuple[np.ndarray, ...]:
    """Indices (pairs,) of `nouns` and of their possible antecedents, and the cues (pairs, ·).

    A pronoun may refer to one of the 16 nouns before it, and a noun to one of 6 with its head noun.
    `lists` has the model's groups of `words`, `relations`, `openers` and `contrasts`.
    """
    at, text, sentence = nouns.head, a.text[nouns.head], a.sentence[nouns.head]
    has = {name: a.is_word(words)[nouns.last] for name, words in lists["words"].items()}
    has |= {name: a.is_word(words)[nouns.first] for name, words in lists["openers"].items()}
    has |= {name: a.has_relation(name)[a.first_conjunct[at]] for name in lists["relations"]}
    has |= {"plural": a.has_tag("NNS NNPS")[at] | has["they"], "visual": nouns.visual}
    has |= {"owned": a.has_child(a.has_relation("poss"))[at], "of": a.is_word("of")[a.head[at]]}
    has |= {"joined": a.has_child(a.has_relation("conj"))[at], "later": a.first_conjunct[at] < at}
    has["opening"] = in_first_sentence(a)[at]
    pronoun, personal = a.has_tag("PRON")[at], has["he"] | has["she"]
    refers = pronoun & (personal | has["it"] | has["they"])

    pairs = [(n, n - k, k) for n in np.flatnonzero(refers).tolist() for k in range(1, 17) if k <= n]
    namesakes = defaultdict[tuple[int, str], list[int]](list)
    for n in np.flatnonzero(~pronoun).tolist():
        before = namesakes[text[n], nouns.name[n].rpartition(" ")[2]]
        pairs += [(n, earlier, k) for k, earlier in enumerate(before[:-7:-1], 1)]
        before.append(n)
    i, j, rank = np.array(pairs, int).reshape(-1, 3).T
    many, man, woman = has["plural"], has["he"] | has["man"], has["she"] | has["woman"]
    ok = (text[i] == text[j]) & (nouns.negated[i] == nouns.negated[j]) & (refers | ~pronoun)[j]
    ok &= ~(man[i] & woman[j] | woman[i] & man[j] | personal[i] & has["it"][j] | has["another"][i])
    ok &= ~(has["it"][i] & (man | woman)[j] | refers[i] & ~many[i] & many[j])
    ok &= ~many[i] | many[j] | refers[i] & (has["joined"] | has["person"])[j]
    i, j, rank = i[ok], j[ok], rank[ok]

    is_clause = a.has_child(a.has_relation("nsubj nsubjpass expl")) | a.has_relation("ROOT")
    above, clause = _above(a, is_clause | a.has_tag("NOUN PROPN")), _above(a, is_clause)
    words = defaultdict[int, set[str]](set)  # "red" and "left" for "the red car on the left"
    describes = np.isin(above, at[np.append(i, j)]) & a.has_tag("ADJ NOUN PROPN NUM VERB PRP$")
    for noun, word in zip(above[describes].tolist(), a.lower[describes]):
        words[noun].add(word)
    kinds, rows = [set(kind.split()) for kind in lists["contrasts"]], np.flatnonzero(~refers[i])
    compared = np.zeros((len(i), 2 + len(kinds)))
    own, other, gap = at[i], at[j], sentence[i] - sentence[j]
    for row in rows.tolist():
        x, y = words[own[row]], words[other[row]]
        clashes = [bool(x & k and y & k and not x & y & k) for k in kinds]
        compared[row] = [bool(x & y), bool(x - y), *clashes]
    cues = [np.log(rank), gap.clip(0, 4), gap == 0, nouns.name[i] == nouns.name[j]]
    cues += [clause[own] == clause[other], above[own] == clause[own], above[own] == other]
    cues += [above[above[own]] == other, above[other] == clause[other]]
    subject = a.lower[a.child(a.has_relation("nsubj nsubjpass"))[clause]]
    cues += [subject[own] == subject[other], a.lower[above[own]] == a.lower[above[other]]]
    table = np.stack([*has.values()], axis=1)
    return i, j, np.hstack([table[i], table[j], compared, np.stack(cues, axis=1)], dtype=np.float32)


def _above(a: Analysis, marked: np.ndarray) -> np.ndarray:
    """Each token's nearest `marked` ancestor."""
    found = np.where(marked, np.arange(len(marked)), a.head)
    while (found != found[found]).any():
        found = found[found]
    return found[a.head]
