"""Scores for captions: `match`, SPICE and CHAIR."""

from vgnsl_plugin.grading.metrics import ChairScores, Grades, Spice, chair, grade

__all__ = ["ChairScores", "Grades", "Spice", "chair", "grade"]
