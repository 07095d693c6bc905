"""The phrases of many texts as a table: one row a phrase."""

from vgnsl_plugin.tables.finding import find_phrases, phrase_table

__all__ = ["find_phrases", "phrase_table"]
