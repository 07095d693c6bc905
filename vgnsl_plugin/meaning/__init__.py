"""What an English caption says: one analysis of a batch of texts, and the objects found in it."""
