"""From a score for each span to flat, labelled trees: what the labelled parsers share."""
