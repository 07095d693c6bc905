"""Score captions against references (match and SPICE) and against true objects (CHAIR).

The files are joined on the image. Two files of captions are compared, with a p-value.
"""

import argparse
import gc
import json
from pathlib import Path

from vgnsl_plugin.cli.caption_options import add_source_options, source_of, whole_number
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.trees.layout import visible


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("captions", metavar="CAPTIONS", help="a file with one caption for each image")
    add("other", nargs="?", metavar="OTHER", help="another system's captions of the same images")
    add("--references", metavar="REFS", help="a file with each image's reference captions")
    add("--objects", metavar="FILE", help="COCO's instances, or a table of each image's objects")
    add("--classes", metavar="FILE", help="in the format of CHAIR's synonyms.txt (default: COCO's)")
    add("--output", metavar="OUT", help="a table (.csv, .jsonl or .parquet) or a report (.html)")
    add("--json", action="store_true", help="print JSON, with scores from 0 to 1")
    add("--seed", type=whole_number(0), default=0, help="of the bootstrap (default: 0)")
    add = add_source_options(parser, ids=False, images=True).add_argument
    for name in "references", "objects":
        add(f"--{name}-column", metavar="NAME", help=f"as --caption-column, for --{name}")
        add(f"--{name}-image-column", metavar="NAME", help=f"as --image-column, for --{name}")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from vgnsl_plugin.corpora.formats.source import Source
    from vgnsl_plugin.grading import joining, page, summary
    from vgnsl_plugin.grading.hallucination import Classes
    from vgnsl_plugin.tables.converting import check_output, convert

    if not arguments.references and not arguments.objects:
        raise InputError(arguments.captions, "give --references or --objects to grade it by")
    if arguments.classes and not arguments.objects:
        raise InputError(arguments.classes, "--classes is for CHAIR, which needs --objects")
    if arguments.owns_process:  # the parsed texts are kept, so collecting only costs time
        gc.disable()
    options, output = vars(arguments), arguments.output and Path(arguments.output)
    paths = [*filter(None, [arguments.captions, arguments.other])]
    sources = {letter: source_of(path, arguments) for letter, path in zip("AB", paths)}
    for name in filter(options.get, ["references", "objects"]):
        columns = options[f"{name}_column"], options[f"{name}_image_column"]
        sources[name] = Source(Path(options[name]), None, *columns, encoding=arguments.encoding)
    classes = Classes(arguments.classes, arguments.encoding)
    for source in [*sources.values(), Source(Path(classes.path))] if output else ():
        check_output(source, output, [".csv", ".jsonl", ".parquet", ".html"])
    rows, captions, references, objects, counts = joining.read_corpus(sources)
    found = (summary.assess(texts, references, objects, classes) for texts in captions)
    systems = [list(tqdm(own, total=len(rows), delay=2, leave=False)) for own in found]
    results = summary.summarise(systems, arguments.seed)

    metrics = ["match", "spice"] * bool(arguments.references) + ["chair"] * bool(objects)
    settings = summary.signature(metrics, references)
    settings += f"|{classes.signature}" if objects else ""
    settings += f"|resamples:{summary.RESAMPLES}|seed:{arguments.seed}"
    caveats = [summary.NOT_JAVA] * bool(arguments.references)
    caveats += summary.thin_scores(systems[0])
    notes = [f"{letter}: {path}" for letter, path in zip("AB", paths)]
    notes += ["; ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in counts.items())]
    notes, table = [*notes, *caveats, f"signature: {settings}"], _table(results)
    if output and output.suffix.lower() == ".html":
        ids = [row.image or row.id for row in rows]
        with replacing(output) as file:
            file.write_text(page.to_page(table, notes, ids, systems), "utf-8")
    elif output:
        graded = [(path, *pair) for path, own in zip(paths, systems) for pair in zip(rows, own)]
        cells = [{"image": r.image or "", "file": path} | item.cells() for path, r, item in graded]
        kinds: dict[type, object] = {str: str, list: list[str]}
        schema = {name: kinds.get(type(cell), float) for name, cell in cells[0].items()}
        filled = {name: [row[name] for row in cells] for name in schema}
        filled["id"] = [*range(len(cells))]
        convert(sources["A"], output, schema, lambda *_: filled, batches=[rows * len(paths)])
    if arguments.json:
        scores = dict(zip(["scores", "other_scores", "differences"], results))
        about = {"files": paths, "counts": counts, "notes": caveats, "signature": settings}
        print(json.dumps(scores | about, indent=2))
    else:
        widths = [max(map(len, column)) for column in zip(*table)]
        for name, *figures in table:
            print(name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), sep="   ")
        print("", *map(visible, notes), sep="\n")


def _table(results: list[dict[str, dict[str, float]]]) -> list[list[str]]:
    """The scores in percent, as rows of text below a header."""
    header = ["%", "A", "95% interval", "B", "95% interval", "B - A", "95% interval", "p-value"]
    rows = [[name] for name in results[0]]
    for row in rows:
        for result, sign in zip(results, ["", "", "+"]):
            score, low, high, *p_value = result[row[0]].values()
            row += [f"{100 * score:{sign}.1f}", f"{100 * low:{sign}.1f} to {100 * high:{sign}.1f}"]
            row += [f"{p:.3f}" for p in p_value]
    return [header[: len(rows[0])], *rows]
