"""The matching losses of `matcher`, with their gradients, as compiled loops.

Nodes are the batch's distinct words, then its merges; `children`, (merges, 2), holds nodes.
`cosines`, (nodes, batch), are their similarities to each image. Each part of a kernel
writes to a layer of its own in `d_cosines`, (parts, nodes, batch), in `losses`, (parts,), and in
`by_merge`, (parts, 2, merges). `by_merge` must come as zeros, and gets each parent's concreteness
and each right child's abstractness. The results are the sums of the layers.
"""

import numpy as np

from vgnsl_plugin.kernels.compiling import clear, inlined
from vgnsl_plugin.training.threads import Part, share, threaded


@threaded
def released_matching(
    cosines: np.ndarray,
    children: np.ndarray,
    lengths: np.ndarray,
    margin: np.float32,
    d_cosines: np.ndarray,
    losses: np.ndarray,
    by_merge: np.ndarray,
    part: Part,
) -> None:
    """See `matcher.released_matching`. O(merges × batch)."""
    d_cosines, by_merge = d_cosines[part[0]], by_merge[part[0]]
    concreteness, right_abstractness = by_merge[0], by_merge[1]
    clear(d_cosines.ravel())
    batch, first_phrase, zero = len(lengths), len(cosines) - len(children), np.float32(0)
    ends = np.cumsum(lengths - 1)
    nodes = np.empty(batch, np.int64)
    # By caption: its weight as a negative, its own similarity, and sums that it receives.
    weights, own = np.empty(batch, np.float32), np.zeros(batch, np.float32)
    abstract, concrete = np.empty(batch, np.float32), np.empty(batch, np.float32)
    d_own = np.empty(batch, np.float32)
    loss = 0.0
    for from_end in range(part[0], lengths.max() - 1, part[1]):
        members = np.nonzero(lengths - 1 > from_end)[0]
        weight = np.float32(1 / len(members))
        weights[:] = 0
        for i in members:
            weights[i] = weight
        for role in range(3):  # left child, right child, parent
            for i in members:
                merge = ends[i] - 1 - from_end
                nodes[i] = children[merge, role] if role < 2 else first_phrase + merge
                own[i] = cosines[nodes[i], i]
            abstract[:], concrete[:], d_own[:] = 0, 0, 0
            for i in members:
                row, d_row, mine = cosines[nodes[i]], d_cosines[nodes[i]], own[i]
                weights[i] = 0
                total = active = zero
                for k in range(batch):
                    # Image k is a negative for this constituent, which is one for caption k.
                    as_image, as_text = row[k] - mine + margin, row[k] - own[k] + margin
                    image_weight = weights[k] * np.float32(as_image > zero)
                    text_weight = weights[k] * np.float32(as_text > zero)
                    total += image_weight * as_image
                    active += image_weight
                    abstract[k] += text_weight * as_text
                    d_own[k] += text_weight
                    d_row[k] += image_weight + text_weight
                abstract[i] += total
                d_own[i] += active
                if role == 2:
                    total = zero
                    for k in range(batch):
                        total += weights[k] * max(mine - row[k] - margin, zero)
                        concrete[k] += weights[k] * max(own[k] - row[k] - margin, zero)
                    concrete[i] += total
                weights[i] = weight
            for i in members:
                loss += abstract[i]
                d_cosines[nodes[i], i] -= d_own[i]
                if role == 1:
                    right_abstractness[ends[i] - 1 - from_end] = abstract[i]
                elif role == 2:
                    concreteness[ends[i] - 1 - from_end] = concrete[i]
    losses[part[0]] = loss


@inlined
def _hinges(
    rivals: np.ndarray, own: np.float32, margin: np.float32, d_rivals: np.ndarray
) -> tuple[np.float32, np.float32, np.float32]:
    abstract = concrete = active = zero = np.float32(0)
    for k in range(len(rivals)):
        violated = np.float32(rivals[k] - own + margin > zero)
        abstract += violated * (rivals[k] - own + margin)
        concrete += max(own - rivals[k] - margin, zero)
        active += violated
        d_rivals[k] += violated
    return abstract, concrete, active


@threaded
def printed_matching(
    cosines: np.ndarray,
    children: np.ndarray,
    lengths: np.ndarray,
    margin: np.float32,
    d_cosines: np.ndarray,
    losses: np.ndarray,
    by_merge: np.ndarray,
    part: Part,
) -> None:
    """See `matcher.printed_matching`. O(merges²)."""
    d_cosines, by_merge = d_cosines[part[0]], by_merge[part[0]]
    concreteness, right_abstractness = by_merge[0], by_merge[1]
    clear(d_cosines.ravel())
    batch, first_phrase = len(lengths), len(cosines) - len(children)
    # Each constituent once: a caption's children, merge by merge, and then its root.
    nodes = np.empty(2 * len(children) + batch, np.int64)
    ends = np.cumsum(2 * lengths - 1)
    merge = 0
    for i in range(batch):
        for _ in range(lengths[i] - 1):
            nodes[2 * merge + i], nodes[2 * merge + i + 1] = children[merge, 0], children[merge, 1]
            merge += 1
        nodes[ends[i] - 1] = first_phrase + merge - 1

    # The negatives of caption i: the others' constituents against image i, then the other images.
    rivals = np.empty(len(nodes) + batch, np.float32)
    d_rivals = np.empty(len(nodes) + batch, np.float32)
    loss = 0.0
    for i in share(batch, part):
        count = 2 * lengths[i] - 1
        start, texts = ends[i] - count, len(nodes) - count
        for k in range(texts):
            rivals[k], d_rivals[k] = cosines[nodes[k + count * (k >= start)], i], 0
        for slot in range(start, ends[i]):
            node = nodes[slot]
            for k in range(batch - 1):
                rivals[texts + k], d_rivals[texts + k] = cosines[node, k + (k >= i)], 0
            abstract, concrete, active = _hinges(
                rivals[: texts + batch - 1], cosines[node, i], margin, d_rivals
            )
            for k in range(batch - 1):
                d_cosines[node, k + (k >= i)] += d_rivals[texts + k]
            d_cosines[node, i] -= active
            loss += abstract
            if node >= first_phrase:
                concreteness[node - first_phrase] = concrete
            if (slot - i) % 2:
                right_abstractness[(slot - i) // 2] = abstract
        for k in range(texts):
            d_cosines[nodes[k + count * (k >= start)], i] += d_rivals[k]
    losses[part[0]] = loss


OBJECTIVES = {"released": released_matching, "printed": printed_matching}
