"""What we add to AllenNLP's trainer: checks, a callback and checkpoints."""
