"""The few lines that end a run's log: its scores, its archive and the warnings that it gave."""

import logging
from typing import Any

_SCORES = {
    "f1": "F1 (vgnsl convention)",
    "pcfg_f1": "F1 (pcfg convention)",
    "image_to_text_r1": "image-to-caption R@1",
    "perplexity": "perplexity",
}


class Warnings(logging.Handler):
    """Collects the package's warnings, each once, from its creation until `close`."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: dict[str, None] = {}
        logging.getLogger("vgnsl_plugin").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.messages[record.getMessage()] = None

    def close(self) -> None:
        logging.getLogger("vgnsl_plugin").removeHandler(self)
        super().close()


def summarise(metrics: dict[str, Any], epochs: int, archive: str | None, warnings: Warnings) -> str:
    """The summary of a finished run, from the `metrics` that it writes to metrics.json."""
    kept = epochs if metrics.get("best_epoch") is None else metrics["best_epoch"] + 1
    lines = [f"Training has finished. The model is the one after {kept} of {epochs} epochs."]
    for title, prefix in (("Validation", "best_validation_"), ("Test", "test_")):
        found = {name: metrics.get(prefix + key) for key, name in _SCORES.items()}
        if scores := [f"{name} {value:.1f}" for name, value in found.items() if value is not None]:
            lines.append(f"{title}: {', '.join(scores)}")
    if archive:
        lines.append(f"Archive: {archive}")
    return "\n  ".join([*lines, *(f"Warning: {message}" for message in warnings.messages)])
