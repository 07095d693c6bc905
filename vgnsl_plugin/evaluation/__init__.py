"""Bracket scores, retrieval and agreement between runs."""
