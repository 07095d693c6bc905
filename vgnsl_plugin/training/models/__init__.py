"""The base classes and layers on which the systems' AllenNLP models build."""
