"""Choosing one epoch of each run, without gold trees."""

from vgnsl_plugin.evaluation import agreement
from vgnsl_plugin.experiments.checkpoints import Checkpoint
from vgnsl_plugin.experiments.plans import Row, Section
from vgnsl_plugin.experiments.runs import Run


def select(runs: list[Run], row: Row, section: Section) -> tuple[list[Checkpoint], dict]:
    """One checkpoint of each run, and their self-F1 scores if there are several runs."""
    epochs, scores = [run.summary["best_epoch"] for run in runs], {}
    if row.epoch:
        epochs = [min(row.epoch, run.summary["epochs"]) for run in runs]  # a run may stop early
    if len(runs) > 1 and (row.choose == "self_f1" or section.kind == "tuning"):
        spans = [[run.spans(e + 1) for e in range(run.summary["epochs"])] for run in runs]
        pairwise = agreement.agreement_of(spans)
        scores["windowed_self_f1"] = agreement.windowed_self_f1(pairwise, section.window)
        if row.choose == "self_f1":
            epochs = [index + 1 for index in agreement.choose_checkpoints(pairwise)[0]]
    if len(runs) > 1 and not row.decoding:  # the recorded trees come from the usual decoder
        scores["self_f1"] = agreement.self_f1([run.spans(e) for run, e in zip(runs, epochs)])
    return list(zip(runs, epochs)), scores
