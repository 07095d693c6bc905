"""Decoding photos, and encoding them with pretrained networks."""
