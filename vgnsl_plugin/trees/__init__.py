"""The tree type, bracket notation, decoding and drawing. No framework is imported here."""
