"""A labeller that is faster and, from thousands of examples on, more accurate than the linear one.

A large teacher learns the examples, on top of the grammar's chart. It labels plain captions, and
a small student learns from both. The student needs no chart, and parses without torch.
"""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.systems.grammar.lexicon import common_endings
from vgnsl_plugin.systems.grammar.parser import GrammarParser
from vgnsl_plugin.systems.labeller.examples import label_with, labels_in, to_targets
from vgnsl_plugin.systems.labeller.features import grammars_in, word_roles
from vgnsl_plugin.systems.labeller.fitting import FOLDS, Fitted, finish, shuffled_ranks
from vgnsl_plugin.systems.labeller.network import Recipe, SpanNetwork, Words, train
from vgnsl_plugin.systems.labeller.prompts import make_prompts
from vgnsl_plugin.systems.labeller.recurrent import RecurrentScorer, SimpleLexicon
from vgnsl_plugin.text.words import FIRST_WORD, normalise, simplify
from vgnsl_plugin.trees.tree import Tree

TEACHER = Recipe(96, 128, 2, 128, 0.3, epochs=10, batch_tokens=512, learning_rate=5e-3)
STUDENT = Recipe(64, 48, 1, 64, 0.0, epochs=6, batch_tokens=1024, learning_rate=1e-2)

_HELD_OUT = 600
_PROMPT_SHARE = 0.2
_TYPOS = 0.01  # any word is read as unknown this often


def distil(
    grammar: Parser,
    examples: Sequence[Tree],
    captions: Sequence[Sequence[str]],
    tags: Sequence[Tree] = (),
) -> Fitted:
    """Train the teacher on `examples`, and the student on those and the teacher's `captions`.

    `tags` are phrases for `make_prompts`. Some examples are held out, to calibrate and score.
    """
    ranks, grammars = shuffled_ranks(examples), grammars_in(grammar)
    count = ranks.max() + 1
    reserved = min(max(count // FOLDS, 1), _HELD_OUT)
    held_out = list({rank: t for t, rank in zip(examples, ranks) if rank < reserved}.values())
    seen = [tree for tree, rank in zip(examples, ranks) if rank >= reserved]

    trees = [*seen, *label_captions(grammars, seen, captions)]
    if tags:
        trees += make_prompts(trees, tags, int(_PROMPT_SHARE * len(trees)), random.Random(0))
    labels = labels_in([*trees, *held_out])
    sentences = [*(tree.tokens for tree in [*seen, *tags]), *captions]
    torch.manual_seed(0)
    student = SpanNetwork(collect_words(grammars, sentences), len(labels), STUDENT)
    train(student, to_targets(trees, labels), "Student")
    scorer = RecurrentScorer(student.words.lexicon, student.to_arrays())
    return finish(scorer, [(scorer, held_out)], labels, count, grammar.language)


def label_captions(
    grammars: Sequence[GrammarParser], examples: Sequence[Tree], captions: Sequence[Sequence[str]]
) -> list[Tree]:
    """A teacher's trees for the distinct captions."""
    labels = labels_in(examples)
    words = collect_words(grammars, [tree.tokens for tree in examples])
    torch.manual_seed(0)
    teacher = SpanNetwork(words, len(labels), TEACHER, grammars)
    train(teacher, to_targets(examples, labels), "Teacher")
    ordered, trees = sorted(dict.fromkeys(map(tuple, captions)), key=len), []
    for first in tqdm(range(0, len(ordered), 2048), "Labelling", delay=2, leave=False):
        trees += label_with(teacher.score, ordered[first : first + 2048], labels)
    return trees


def collect_words(grammars: Sequence[GrammarParser], sentences: Sequence[Sequence[str]]) -> Words:
    """The words that occur twice, or that a grammar knows."""
    counts: Counter[str] = Counter()
    for token, count in Counter(token for tokens in sentences for token in tokens).items():
        counts[simplify(normalise(token))] += count
    known = {word for word, count in counts.items() if count > 1}
    known |= {simplify(word) for grammar in grammars for word in grammar.lexicon.words}
    words = sorted(known)
    lexicon = SimpleLexicon(words, common_endings((w for w in counts if counts[w] < 4), 256))

    rows = slice(FIRST_WORD, lexicon.size)
    classes = np.arange(lexicon.size + len(lexicon.endings))
    classes[rows] = [lexicon.class_of(word) for word in words]
    forgetting = np.zeros(len(classes), np.float32)
    forgetting[rows] = [_TYPOS + 0.7 / (1 + counts[word]) for word in words]
    spelt = ["2" if word == "0" else word for word in words]
    roles = np.hstack([word_roles(g, g.lexicon.encode([spelt])[0]) for g in grammars])
    roles = np.pad(roles, ((FIRST_WORD, len(lexicon.endings)), (0, 0)))
    return Words(lexicon, *map(torch.from_numpy, (classes, roles, forgetting)))
