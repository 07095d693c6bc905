"""Plans, tables and plots, and the stored samples of their formats. Nothing is trained here."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.conftest import FIXTURES, ROOT
from vgnsl_plugin.cli import main
from vgnsl_plugin.evaluation.agreement import self_f1
from vgnsl_plugin.experiments.experiment import Experiment
from vgnsl_plugin.experiments.plans import Plan, Row, Section, load_plan
from vgnsl_plugin.experiments.report import write_report
from vgnsl_plugin.experiments.runs import plan_runs
from vgnsl_plugin.experiments.stored_figures import reworded
from vgnsl_plugin.experiments.typesetting import (
    Table,
    section_to_latex,
    table_of,
    to_latex,
    to_markdown,
)
from vgnsl_plugin.files import InputError

SAMPLES = FIXTURES / "experiment"


@pytest.fixture
def results():
    return json.loads((SAMPLES / "results.json").read_text(encoding="utf-8"))


def test_a_row_says_what_was_really_run(results):
    section = results["sections"][0]
    row = section["rows"][0]
    row |= {"seeds": 5, "setting": ["random"], "chosen_by": "self_f1", "paper": {"f1": 27.1}}
    row["scores"]["f1"], row["deviations"]["f1"] = 30.26, 1.04
    row["runs"][0] |= {"epochs": 4, "cpu_seconds": 60}
    row["runs"][1] |= {"epochs": 7, "cpu_seconds": 90}
    section["columns"] = ["f1", "r1"]
    assert [cell.replace("\xa0", " ") for cell in table_of(section).rows[0]] == [
        "Random",
        "30.3 ± 1.0 (27.1)",
        "–",
        "2 of 5",
        "random, 4 to 7 epochs, chosen by self-F1",
        "2.5",
    ]
    row["runs"][0]["gpu"] = "Card"
    assert table_of(section).rows[0][-2].endswith("self-F1, 1 on Card")
    row["runs"][1]["gpu"] = "Card"
    assert table_of(section).rows[0][-2].endswith("self-F1, on Card")


def test_labels_stay_text():
    table = Table(["", "F1", "Seeds", "Setting", "CPU min"], [["[a]|<b>_ 5% $x_y$ \\", *"1234"]])
    assert r"| \[a\]\|\<b\>\_ 5% \$x_y\$ \\ | 1 |" in to_markdown(table)
    latex = r"{[}a]\textbar{}\textless{}b\textgreater{}\_ 5\% \$x\_y\$ \textbackslash{} & 1 &"
    assert latex in to_latex(table, "", "")
    assert r"\begin{tabular}{lrrrr}" in to_latex(table, "", "")


def test_the_report_is_the_same_each_time_and_its_plots_lie_beside_each_page(tmp_path, results):
    results["sections"][0]["rows"][0]["series"] = "$1 <b> $2"
    page = tmp_path / "docs" / "my page.md"
    write_report(results, tmp_path / "first")
    write_report(results, tmp_path / "second", page)
    for name in ("results.md", "results.tex", "results/amount.svg", "results/amount.pdf"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()
    assert re.findall(r"!\[.*\]\((.*)\)", page.read_text("utf-8")) == ["my%20page/amount.svg"]
    plot = ElementTree.parse(tmp_path / "docs" / "my page" / "amount.svg")
    assert "$1 <b> $2" in plot.getroot().itertext()


def test_a_plan_can_leave_out_the_legend(tmp_path, results):
    for change, expected in (({}, True), ({"legend": False}, False)):
        write_report(results | change, tmp_path)
        assert ("Reading the tables" in (tmp_path / "results.md").read_text("utf-8")) == expected


def test_stored_runs_open_and_newer_ones_are_refused(tmp_path, results):
    runs = plan_runs("random", {}, [1, 2], tmp_path)
    for run in runs:
        shutil.copytree(SAMPLES / f"seed{run.seed}", run.folder)
    assert runs[0].finished and runs[0].summary["best_epoch"] == 1
    stored = results["sections"][0]["rows"][0]["scores"]["self_f1"]
    assert self_f1([run.spans(1) for run in runs]) == pytest.approx(stored)
    (runs[1].folder / "run.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="not of version 1"):
        _ = runs[1].summary


def test_stored_figures_take_a_plans_new_words_but_not_new_rows(results, tmp_path):
    plan = load_plan(SAMPLES / "plan.jsonnet", {"data": str(FIXTURES / "demo")})
    (section,) = plan.sections
    section.text, section.rows[0].label = "New words", "New label"
    (found,) = reworded(SAMPLES / "results.json", plan, None)["sections"]
    assert (found["text"], found["rows"][0]["label"]) == ("New words", "New label")
    assert found["rows"][0]["scores"] == results["sections"][0]["rows"][0]["scores"]
    section.rows[0].overrides["trainer.num_epochs"] = 9
    with pytest.raises(InputError, match="other rows than the plan's section 'amount'"):
        reworded(SAMPLES / "results.json", plan, lambda p: Experiment(p, tmp_path).measure())


def test_results_of_version_2_open_whole():
    plan = load_plan(SAMPLES / "plan.jsonnet", {"data": str(FIXTURES / "demo")})
    stored = json.loads((SAMPLES / "results-v2.json").read_text("utf-8"))
    (found,) = reworded(SAMPLES / "results-v2.json", plan, None)["sections"]
    assert stored["version"] == 2
    for row, old in zip(found["rows"], stored["sections"][0]["rows"], strict=True):
        assert (row["scores"], row["runs"]) == (old["scores"], old["runs"])


def test_rows_of_a_release_with_guided_defaults_get_the_guided_names(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    stored = SAMPLES / "results-guided.json"
    guided, published = json.loads(stored.read_text("utf-8"))["sections"][0]["rows"]

    def kept(*rows):
        section = Section(name="a", title="A", rows=list(rows))
        plan = Plan(title="T", sections=[section])
        found = reworded(stored, plan, lambda p: Experiment(p, tmp_path).measure())
        return found["sections"][0]["rows"]

    settings = {"label": "New", "seeds": 1, "overrides": guided["overrides"]}
    (row,) = kept(Row(config="prpn_guided", **settings))
    assert (row["setting"][0], row["scores"]) == ("prpn_guided", guided["scores"])
    with pytest.raises(InputError, match="other rows"):
        kept(Row(config="prpn", **settings))
    settings["overrides"] = published["overrides"] | {"model.joined_captions": 2}
    assert kept(Row(config="prpn", **settings))[0]["scores"] == published["scores"]

    # The release's run is still found, under the new name.
    (run,) = plan_runs("prpn_guided", guided["overrides"], [1], tmp_path)
    assert run.folder == tmp_path / guided["runs"][0]["folder"]


def test_latex_has_a_papers_columns_a_true_caption_and_a_label(results):
    section = results["sections"][0] | {"kind": "tuning", "columns": ["f1", "r1", "difference"]}
    first, second = section["rows"]
    first |= {"difference": None, "best": True, "paper": {}}
    gain = {"difference": 1.0, "low": 0.5, "high": 1.5, "p_value": 0.0123}
    second |= {"difference": gain, "near_tie": True, "paper": {}}
    latex = section_to_latex(section)
    assert "\n & F1 & F1 gain, 95\\% interval & p \\\\\n" in latex and "& 0.012 \\\\" in latex
    assert r"\label{tab:amount}" in latex and "(chosen, in a near tie)" in latex
    assert "means over 2 seeds" in latex and "windowed" in latex and "brackets" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    results = json.loads((ROOT / "docs/results/results.json").read_text("utf-8"))
    results["sections"][0]["rows"][0]["label"] = "[a]|<b>_ 5% $x_y$ \\ λ=20 #1 {c} ~^ Übung"
    write_report(results, tmp_path)
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}"
    page = preamble + r"\begin{document}\input{results}\ref{tab:parsing}\end{document}"
    (tmp_path / "paper.tex").write_text(page)
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, (tmp_path / "paper.log").read_text("latin-1")[-2000:]
    assert r"\newlabel{tab:parsing}" in (tmp_path / "paper.aux").read_text("latin-1")


def test_the_results_page_is_what_its_plan_and_stored_figures_give(tmp_path):
    command = ["experiment", "--plan", "coco_objects", "--data", ".", "--output", str(tmp_path)]
    assert main([*command, "--figures", str(ROOT / "docs/results/results.json")]) == 0
    written, page = (folder / "results.md" for folder in (tmp_path, ROOT / "docs"))
    assert written.read_text("utf-8") == page.read_text("utf-8")


def test_the_sample_plan_takes_its_data():
    (section,) = load_plan(SAMPLES / "plan.jsonnet", {"data": "D"}).sections
    assert [(row.x, row.test) for row in section.rows] == [
        (x, "D/dev_trees.txt") for x in (50, 100)
    ]


@pytest.mark.parametrize(
    ("section", "row", "message"),
    [
        ({}, {"seed": 3}, "rows.0.seed: [Ee]xtra"),
        ({}, {"seeds": "3"}, "rows.0.seeds: .* valid integer"),
        ({}, {"seeds": 0}, "at least 1"),
        ({}, {"choose": "f1"}, "choose: .*'self_f1'.*'own'"),
        ({}, {"choose": "own", "epoch": 2}, "not both"),
        ({"rows": [{"label": "a"}]}, {}, "rows.0.config: [Ff]ield required"),
        ({"name": "../a"}, {}, "one word"),
        ({"columns": ["F1"]}, {}, "no column 'F1'"),
        ({"reference": "b"}, {"test": "t"}, "has the reference's label 'b'"),
        ({"kind": "curve"}, {}, "needs an `x`"),
        ({"kind": "concreteness"}, {}, "first row's `test`"),
    ],
)
def test_a_faulty_plan_is_refused(tmp_path, section, row, message):
    section = {
        "name": "a",
        "title": "A",
        "rows": [{"label": "a", "config": "left"} | row],
    } | section
    path = tmp_path / "plan.json"
    path.write_text(json.dumps({"version": 1, "title": "T", "sections": [section]}))
    with pytest.raises(InputError, match=message):
        load_plan(path, {})


def test_every_row_of_the_results_page_resolves(real_data, tmp_path):
    plan = load_plan("coco_objects", {"data": str(real_data)})
    runs = Experiment(plan, tmp_path).runs()
    assert len(runs) == sum(row.seeds for section in plan.sections for row in section.rows)
    for run in runs:
        assert str(real_data) in str(run.config["train_data_path"])
        assert "fixtures/demo" not in json.dumps(run.config)
