"""An ensemble of parsers, decoded by minimum Bayes risk."""

from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.base import Arrays, Parser, Settings
from vgnsl_plugin.parsers.chart_parser import ChartParser, charts_of
from vgnsl_plugin.parsers.constraints import Constraints


class ConsensusParser(ChartParser):
    """Averages its members' span probabilities. A member that gives only a tree votes 1 or 0."""

    kind = "consensus"

    def __init__(self, members: Sequence[Parser]) -> None:
        languages = sorted({member.language for member in members if member.language})
        if not members or len(languages) > 1:
            raise ValueError(f"a consensus needs members of one language, not {languages}")
        self.members = list(members)
        self.language = languages[0] if languages else None

    def span_probabilities(
        self, sentences: Sequence[Sequence[str]], lengths: np.ndarray
    ) -> np.ndarray:
        return self.conditional_probabilities(sentences, lengths, None)

    def conditional_probabilities(
        self,
        sentences: Sequence[Sequence[str]],
        lengths: np.ndarray,
        constraints: Sequence[Constraints] | None,
    ) -> np.ndarray:
        first, *others = self.members
        total = charts_of(first, sentences, lengths, constraints)
        for member in others:
            total += charts_of(member, sentences, lengths, constraints)
        return total / np.float32(len(self.members))

    def knows(self, token: str) -> bool:
        return any(member.knows(token) for member in self.members)

    def concreteness(self, token: str) -> float | None:
        """The members' mean. Scales differ by kind, so only the first kind with a value counts."""
        values = [(m.kind, v) for m in self.members if (v := m.concreteness(token)) is not None]
        alike = [value for kind, value in values if kind == values[0][0]]
        return sum(alike) / len(alike) if alike else None

    def to_state(self) -> tuple[Settings, Arrays]:
        described = [storage.describe(member) for member in self.members]
        arrays = {
            f"{index}.{name}": array
            for index, (_, own) in enumerate(described)
            for name, array in own.items()
        }
        return {"members": [description for description, _ in described]}, arrays

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "ConsensusParser":
        def own(prefix: str) -> Arrays:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        members = enumerate(settings["members"])
        return cls([storage.rebuild(member, own(f"{index}.")) for index, member in members])
