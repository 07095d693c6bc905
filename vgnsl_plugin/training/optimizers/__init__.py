"""The registered optimizers and learning rate schedulers."""
