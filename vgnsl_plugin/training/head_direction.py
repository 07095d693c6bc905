"""Whether heads come first in their phrases, as in English, or last, as in Japanese."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence

from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise

logger = logging.getLogger(__name__)

HEAD_DIRECTIONS = ("initial", "final", "auto")
_CLOSE = 2.0  # bits


def choose_head_direction(captions: Iterable[Sequence[str]]) -> str:
    """Choose "initial" or "final" from tokenised captions, and log why.

    Function words head their phrases, and there are few of them. So the heads are at the end of the
    caption whose word varies less: "a" opens most English captions, and "iru" closes many Japanese.
    """
    first, last = edge_entropies(captions)
    direction = "initial" if first <= last else "final"
    reason = (
        f"head_direction 'auto' chose {direction!r}: the captions' first word has an entropy of "
        f"{first:.1f} bits and their last of {last:.1f}, and heads stand where words vary less."
    )
    if abs(first - last) < _CLOSE:
        logger.warning(f"{reason} The two are close, so set model.head_direction if you know it.")
    else:
        logger.info(reason)
    return direction


def edge_entropies(captions: Iterable[Sequence[str]]) -> tuple[float, float]:
    """The entropy in bits of the captions' first word and of their last, without punctuation."""
    bodies = [[token for token in tokens if not is_punctuation(token)] for tokens in captions]

    def entropy(place: int) -> float:
        counts = Counter(normalise(body[place]) for body in bodies if body)
        total = counts.total()
        return sum(count / total * math.log2(total / count) for count in counts.values())

    return entropy(0), entropy(-1)
