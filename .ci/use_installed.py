"""Use an installed copy of the package from an empty folder: `use_installed.py base|train`."""

import json
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import spacy

CHECKOUT = Path(__file__).parents[1]
TEXT = "A small dog sleeps on the grass."


def run(command: str) -> str:
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def spacy_tree(**config: str) -> str:
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config=config)
    (sentence,) = nlp(TEXT).sents
    return sentence._.parse_string


def names(folder: Path, pattern: str) -> set[Path]:
    return {path.relative_to(folder) for path in folder.glob(pattern)}


def check_parsing() -> None:
    tree = spacy_tree()
    assert tree.count("(XX ") == 8, tree
    assert run(f"echo {TEXT} | vgnsl parse") == tree + "\n"
    installed = Path(sys.modules["vgnsl_plugin"].__file__).parent
    assert installed.is_relative_to(sys.prefix), installed
    assert names(installed, "bundled/*/*") == names(CHECKOUT / "vgnsl_plugin", "bundled/*/*")
    run("vgnsl init .")
    assert names(Path(), "training_configs/**/*") == names(CHECKOUT, "training_configs/**/*")


def rows(command: str) -> list[dict]:
    run(f"{command} --output out.jsonl")
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def check_reading() -> None:
    Path("in.csv").write_text(f"image,caption\n1.jpg,{TEXT}\n")
    assert [row["name"] for row in rows("vgnsl objects in.csv")] == ["dog", "grass"]
    Path("prompts.txt").write_text("walrus concept art\n")
    assert [row["name"] for row in rows("vgnsl objects prompts.txt")] == ["walrus"]
    assert rows("vgnsl graphs in.csv")[-1]["predicate"] == "sleep on"
    run(f"vgnsl graphs '{TEXT}' --output out.svg")
    assert "sleep on" in Path("out.svg").read_text("utf-8")
    assert rows("vgnsl grade in.csv --references in.csv")[0]["spice"] == 1
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_graph")
    assert "( dog , is , small )" in str(nlp(TEXT)._.scene_graph)


def check_base() -> None:
    assert not any(map(find_spec, ["allennlp", "torch", "transformers"]))
    check_reading()
    assert "pip install --no-deps allennlp" in run("vgnsl init .")


def check_training() -> None:
    model = "run/model.tar.gz"
    overrides = json.dumps({"trainer.num_epochs": 1})
    run(f"allennlp train training_configs/vgnsl_hi.jsonnet -s run -o '{overrides}'")
    Path("in.jsonl").write_text(json.dumps({"sentence": TEXT}))
    run(f"allennlp predict {model} in.jsonl --output-file out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["trees"] == spacy_tree(model=model)
    torch_model = CHECKOUT / "fixtures/formats/parser-v1/prpn"
    Path("in.txt").write_text(f"{TEXT}\n" * 50)
    run(f"timeout 200 vgnsl phrases in.txt --model {torch_model} --jobs 2 --output phrases.jsonl")
    assert len(Path("phrases.jsonl").read_text().splitlines()) == 50 * 7


if __name__ == "__main__":
    socket.socket.connect = None  # nothing may be downloaded
    check_parsing()
    {"base": check_base, "train": check_training}[sys.argv[1]]()
    print(f"{sys.argv[1]}: works on Python {sys.version.split()[0]}, spaCy {spacy.__version__}")
