"""How the time to parse one sentence grows with its length."""

import argparse
import time
from itertools import cycle, islice

from vgnsl_plugin import load_parser
from vgnsl_plugin.files import read_lines

LENGTHS = (100, 1_000, 10_000, 100_000)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("captions", help="tokenised captions, which are joined into the sentence")
    options.add_argument("--models", nargs="+", default=["vgnsl_hi", "grammar_coco"])
    arguments = options.parse_args()
    words = [word for line in read_lines(arguments.captions) for word in line.split()]

    print("| ms for tokens |", " | ".join(f"{length:,}" for length in LENGTHS), "|")
    print("|---" * (len(LENGTHS) + 1) + "|")
    for model in arguments.models:
        parser, cells = load_parser(model), []
        for length in LENGTHS:
            sentence, times = list(islice(cycle(words), length)), []
            for _ in range(3):
                start = time.process_time()
                parser.parse([sentence])
                times.append(time.process_time() - start)
            cells.append(f"{1000 * min(times):,.1f}")
        print(f"| {model} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
