"""The command line that the training steps share."""

import argparse
from pathlib import Path


def parse_options(description: str | None, offer_bfloat16: bool = False) -> argparse.Namespace:
    """The folders `data` and `work`, and for a teacher `--bfloat16`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    if offer_bfloat16:
        parser.add_argument("--bfloat16", action="store_true")
    return parser.parse_args()
