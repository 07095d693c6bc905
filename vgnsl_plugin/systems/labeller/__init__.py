"""Flat, labelled trees from a grammar and example trees: see docs/labelling.md."""
