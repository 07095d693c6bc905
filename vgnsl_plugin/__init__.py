"""Unsupervised constituency parsing learned from images and their captions.

Every `spacy.blank()` in the user's environment imports this module, so it stays light.
"""

from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.trees.tree import Tree
from vgnsl_plugin.trees.tree_files import read_trees

__version__ = "0.3.0"
__all__ = ["InputError", "Parser", "Tree", "load_parser", "read_trees"]
