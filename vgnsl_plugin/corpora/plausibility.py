"""Evidence that captions were paired with the wrong rows, as when one file was cut short."""

from collections import Counter

import numpy as np

_SAMPLE = 1000
_LONGEST_RUN = 10


def run_length(texts: list[str]) -> int | None:
    """The number of consecutive captions that plainly describe one image, if there is one.

    Few words are shared across the border of two such runs, fewer than across any gap nearby.
    Captions that are merely sorted by topic have no borders at regular steps.
    """
    bags = [set(text.lower().split()) for text in texts[:_SAMPLE]]
    counts = Counter(word for bag in bags for word in bag)
    weights = {word: np.log(len(bags) / count) for word, count in counts.items()}
    shared = np.zeros(len(bags))  # across the gap before each caption
    best, least_score = None, 5.0  # in standard errors
    for lag in range(1, min(_LONGEST_RUN, len(bags) // 3)):
        for start, (first, second) in enumerate(zip(bags, bags[lag:]), 1):
            shared[start : start + lag] += sum(weights[word] for word in first & second)
        size = lag + 1
        borders = np.arange(size, len(bags) - lag, size)
        steps = [step for step in range(-(lag // 2), size // 2 + 1) if step]
        nearby = np.add.outer(borders, steps)
        wins, chance = shared[borders] < shared[nearby].min(1), 1 / size
        score = (wins.mean() - chance) / np.sqrt(chance * (1 - chance) / len(wins))
        if wins.mean() > 0.7 and score > least_score:
            best, least_score = size, score
    return best


def rows_contradict(names: list[str], rows: np.ndarray) -> bool:
    """Whether neighbouring `rows` (captions, width) of one name are as unlike as those of two."""
    distances = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    same = np.array([a == b for a, b in zip(names[: len(distances)], names[1:])], bool)
    return 0 < same.sum() < len(same) and distances[same].mean() > 0.8 * distances[~same].mean() > 0
