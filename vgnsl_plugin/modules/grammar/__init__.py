"""A small neural PCFG, its inside pass, and the span bonuses that guide it."""
