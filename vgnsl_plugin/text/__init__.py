"""Tokenising, normalising and the word list."""
