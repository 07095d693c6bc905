"""The spaCy component. Every `spacy.blank()` imports this package, so it stays light."""


def register_extensions(prefix: str = "") -> None:
    """Set up `Span._.parse_string`, `Doc._.scene_graph` and the rest, to read stored docs.

    Args:
        prefix: the `prefix` of the component that parsed the docs.

    Returns:
        Nothing. The attributes are registered with spaCy, for the whole process.

    >>> from spacy.tokens import Span
    >>> register_extensions(prefix="stored_")
    >>> Span.has_extension("stored_parse_string")
    True
    """
    from vgnsl_plugin.pipeline import extensions, graph_component  # noqa: F401 (it registers)

    extensions.register(prefix)
