"""How much longer `nlp.pipe` takes with vgnsl_parser than with a blank pipeline.

Every round makes new pipelines and gives each one pass over the captions, so no cache of
spaCy's or ours has seen them. Times are CPU time on one thread; the median round is reported.
"""

import argparse
import gc
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

from vgnsl_plugin.files import read_lines


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    gc.collect()
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("captions", help="a file with one caption a line")
    options.add_argument("--model", help="as for `vgnsl parse` (default: the bundled grammar)")
    options.add_argument("--language", default="en")
    options.add_argument("--rounds", type=int, default=5)
    arguments = options.parse_args()
    captions = list(dict.fromkeys(read_lines(arguments.captions)))

    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    import spacy

    def with_parser(nlp: spacy.Language) -> spacy.Language:
        nlp.add_pipe("vgnsl_parser", config={"model": arguments.model})
        return nlp

    def consume(nlp: spacy.Language) -> int:
        return sum(map(len, nlp.pipe(captions)))

    nlp, loading = timed(with_parser, spacy.blank(arguments.language))
    _, warm_up = timed(nlp, "Warm up")
    blank, parsing = [], []
    for _ in range(arguments.rounds):
        blank.append(timed(consume, spacy.blank(arguments.language))[1])
        parsing.append(timed(consume, with_parser(spacy.blank(arguments.language)))[1])

    ratios = [ours / theirs for ours, theirs in zip(parsing, blank)]
    print(f"spaCy {spacy.__version__}, {len(captions)} distinct captions")
    print(f"loading, with imports   {loading:.2f} s")
    print(f"first call (JIT)        {warm_up:.2f} s")
    for name, times in (("blank", blank), (arguments.model or "default model", parsing)):
        print(f"{name:<23} {1e6 * statistics.median(times) / len(captions):.1f} µs a caption")
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"ratio                   {statistics.median(ratios):.2f} ({spread})")


if __name__ == "__main__":
    main()
