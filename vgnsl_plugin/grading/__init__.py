"""Scores for captions: `match`, SPICE and CHAIR."""
