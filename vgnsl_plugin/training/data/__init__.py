"""From a corpus to batches: the dataset reader, the vocabulary and the data loader."""
