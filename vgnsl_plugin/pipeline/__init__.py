"""The spaCy component. Every `spacy.blank()` imports this package, so it stays light."""


def register_extensions(prefix: str = "") -> None:
    """Set up `Span._.parse_string` and the rest, to read stored docs without the component."""
    from vgnsl_plugin.pipeline import extensions

    extensions.register(prefix)
