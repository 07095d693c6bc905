"""Caption files and image features."""
