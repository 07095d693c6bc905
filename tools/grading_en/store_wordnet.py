"""Step 1 of rebuilding grading_en: store WordNet's synsets and inflections."""

import argparse
import re
from pathlib import Path
from typing import Any

from storing import write_stored

# The rules of detachment of WordNet's morphy(7WN), as ending:replacement.
ENDINGS = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}


def read_part(folder: Path, name: str) -> dict[str, Any]:
    """The synsets, irregular forms and regular endings of one part of speech."""
    synsets = set()
    for line in (folder / f"data.{name}").read_text().splitlines():
        if not line.startswith(" "):  # the licence is indented
            fields = line.split()
            words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            lemmas = {re.sub(r"\(.*", "", word).lower().replace("_", " ") for word in words}
            # No name in a graph has over three words, and a phrase with no synonym is of no use.
            lemmas = {lemma for lemma in lemmas if lemma.count(" ") < 3}
            if len(lemmas) > 1 or any(" " not in lemma for lemma in lemmas):
                synsets.add(",".join(sorted(lemmas)))
    lines = map(str.split, (folder / f"{name}.exc").read_text().splitlines())
    return {
        "synsets": sorted(synsets),
        "exceptions": {form: bases for form, *bases in lines if "_" not in form},
        "endings": [rule.split(":") for rule in ENDINGS[name].split()],
    }


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("wordnet", type=Path, help="WordNet 3.0's folder with data.noun")
    options.add_argument("output", type=Path)
    arguments = options.parse_args()
    parts = {name: read_part(arguments.wordnet, name) for name in ENDINGS}
    write_stored(arguments.output / "wordnet.json.xz", {"parts_of_speech": parts})
    lines = (arguments.wordnet / "data.noun").read_text().splitlines()
    licence = [line[4:].strip() for line in lines if line.startswith(" ")]
    (arguments.output / "WORDNET_LICENSE.txt").write_text("\n".join(licence) + "\n")


if __name__ == "__main__":
    main()
