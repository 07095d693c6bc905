"""Runs over seeds, checkpoint selection, tables and plots."""
