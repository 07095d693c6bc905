"""One small network for constituents, tags, lemmas and dependencies: the bundled phrases_en."""
