"""The phrases, the objects or the facts of many texts as a table, with one row for each."""

from vgnsl_plugin.tables.facts import fact_table, find_facts
from vgnsl_plugin.tables.finding import find_phrases, phrase_table
from vgnsl_plugin.tables.objects import find_objects, object_table

__all__ = [
    "fact_table",
    "find_facts",
    "find_objects",
    "find_phrases",
    "object_table",
    "phrase_table",
]
