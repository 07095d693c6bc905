"""Word sequences that a caption shares with others."""

import numpy as np

from vgnsl_plugin.modules.charts import cell
from vgnsl_plugin.modules.compiling import kernel


@kernel
def count_overlaps(
    ids: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    pairs: np.ndarray,
    bases: np.ndarray,
    charts: np.ndarray,
) -> None:
    """For each (caption, other) of `pairs`, add 1 to the caption's maximal shared spans.

    Such a span has two or more words and occurs in the other caption, while neither its extension
    by a word to the left nor that to the right does.
    """
    for pair in range(len(pairs)):
        caption, other = pairs[pair, 0], pairs[pair, 1]
        ours = ids[starts[caption] : starts[caption] + lengths[caption]]
        theirs = ids[starts[other] : starts[other] + lengths[other]]
        reached = 0
        for start in range(len(ours)):
            longest = 0
            for place in range(len(theirs)):
                size, room = 0, min(len(ours) - start, len(theirs) - place)
                while size < room and ours[start + size] == theirs[place + size]:
                    size += 1
                longest = max(longest, size)
            if longest > 1 and start + longest > reached:
                charts[bases[caption] + cell(start, start + longest)] += 1
            reached = max(reached, start + longest)
