"""`matcher.released_matching` and its gradient, as one compiled loop."""

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel

LEFT_CHILD, RIGHT_CHILD, PARENT = range(3)


@kernel
def match_trees(
    cosines: np.ndarray, nodes: np.ndarray, lengths: np.ndarray, margin: np.float32
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Contrast each merge's three nodes with their negatives, in O(merges × batch).

    `cosines`, (nodes, batch), and `nodes`, (batch, merges, 3), come from `sample_trees`. Returns
    the three nodes' abstractness, (3, batch, merges), whose sum is the matching loss; the parent's
    concreteness, (batch, merges); and the loss's gradient with respect to `cosines`.
    """
    (batch, merges, _), zero = nodes.shape, np.float32(0)
    abstractness = np.zeros((3, batch, merges), np.float32)
    concreteness, d_cosines = np.zeros((batch, merges), np.float32), np.zeros_like(cosines)
    # By caption: its weight as a negative, its similarity to its own image, and three sums.
    weights, own = np.empty(batch, np.float32), np.zeros(batch, np.float32)
    abstract, concrete, d_own = np.empty_like(own), np.empty_like(own), np.empty_like(own)
    for from_end in range(lengths.max() - 1):
        steps = lengths - 2 - from_end
        members = np.nonzero(steps >= 0)[0]
        weight = np.float32(1 / len(members))
        weights[:] = (steps >= 0) * weight
        for role in (LEFT_CHILD, RIGHT_CHILD, PARENT):
            for i in members:
                own[i] = cosines[nodes[i, steps[i], role], i]
            abstract[:], concrete[:], d_own[:] = 0, 0, 0
            for i in members:
                node, mine, weights[i] = nodes[i, steps[i], role], own[i], 0
                row, d_row = cosines[node], d_cosines[node]
                total = active = zero
                for k in range(batch):
                    # row[k] is used twice: image k is a negative for this constituent, and this
                    # constituent is a negative for image k.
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
                if role == PARENT:
                    total = zero
                    for k in range(batch):
                        total += weights[k] * max(mine - row[k] - margin, zero)
                        concrete[k] += weights[k] * max(own[k] - row[k] - margin, zero)
                    concrete[i] += total
                weights[i] = weight
            for i in members:
                d_cosines[nodes[i, steps[i], role], i] -= d_own[i]
                abstractness[role, i, steps[i]] = abstract[i]
                if role == PARENT:
                    concreteness[i, steps[i]] = concrete[i]
    return abstractness, concreteness, d_cosines
