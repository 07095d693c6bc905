"""The hinge terms from which concreteness and abstractness are summed.

`positive` is m(z, v), the similarity of a constituent and its own image. `negative` is a similarity
in which the constituent or the image comes from another caption. Training passes torch tensors and
`Parser.ground` passes NumPy arrays, so use operations that both have. matching_kernel.py holds a
compiled copy, which steps aside if you change this code.
"""

from typing import Any


def concreteness_term(positive: Any, negative: Any, margin: float) -> Any:
    """One term of equation 1, concrete(z, v): [positive - negative - margin]₊."""
    return (positive - negative - margin).clip(min=0)


def abstractness_term(positive: Any, negative: Any, margin: float) -> Any:
    """One term of abstract(z, v) and of the matching loss: [negative - positive + margin]₊."""
    return (negative - positive + margin).clip(min=0)
