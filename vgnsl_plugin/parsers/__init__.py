"""Trained and trivial parsers behind one protocol, and their storage."""
