"""Checks of config values, so that a slip is named before any training starts."""

import math
from collections.abc import Collection

from allennlp.common.checks import ConfigurationError


def check_range(lowest: float, highest: float = math.inf, /, **values: float | None) -> None:
    """Refuse, by its keyword, any value but None that lies outside the closed range."""
    for key, value in values.items():
        if value is not None and not lowest <= value <= highest:
            wanted = f"at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
            raise ConfigurationError(f"{key} must be {wanted}, not {value}")


def check_positive(**values: float | None) -> None:
    """Refuse, by its keyword, any value but None that is 0 or less."""
    for key, value in values.items():
        if value is not None and not value > 0:
            raise ConfigurationError(f"{key} must be more than 0, not {value}")


def check_choice(choices: Collection[str], /, **values: str) -> None:
    """Refuse, by its keyword, any value that is not one of the choices."""
    for key, value in values.items():
        if value not in list(choices):
            wanted = " or ".join(map(repr, choices))
            raise ConfigurationError(f"{key} must be {wanted}, not {value!r}")
