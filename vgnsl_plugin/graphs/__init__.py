"""Scene graphs: the objects of a caption, their attributes and the relations between them."""

from vgnsl_plugin.graphs.graph import Attribute, Entity, Mention, Offsets, Relation, SceneGraph
from vgnsl_plugin.graphs.notation import read_notation
from vgnsl_plugin.graphs.reading import scene_graphs

__all__ = ["SceneGraph", "read_notation", "scene_graphs"]
__all__ += ["Attribute", "Entity", "Mention", "Offsets", "Relation"]
