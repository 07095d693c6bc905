"""Where the training configs are: inside an installed package, or beside it in a checkout."""

from pathlib import Path

_INSTALLED = Path(__file__).parent / "training_configs"
CONFIGS = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[1] / "training_configs"
