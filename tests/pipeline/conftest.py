import pytest
import spacy


@pytest.fixture
def no_extensions(monkeypatch):
    for name in ("span_extensions", "token_extensions"):
        monkeypatch.setattr(spacy.tokens.underscore.Underscore, name, {})
