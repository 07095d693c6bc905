"""Limits on input, far above real use, so that a wrong file is refused at once."""

MAX_TOKENS = 10_000  # in one caption of a corpus, or one tree of a file; parsing has no such limit
MAX_TREE_DEPTH = 30_000  # room for the deepest tree over `MAX_TOKENS`, with tags and unary chains
MAX_LINE_LENGTH = 1_000_000  # characters; JSON is exempt, since a document is usually one line
MAX_MEMBER_SIZE = 1 << 24  # bytes of a text or JSON file in a tar shard
MAX_IMAGE_PIXELS = 150_000_000

# Streams have no limit on their length. These hold for a file that is read whole, or a JSON line.
MAX_TEXT_LENGTH = 1 << 31  # characters
MAX_EXPANSION = 200  # characters for each stored byte, after the first 2**25; real text has 10
MAX_JSON_DEPTH = 100
MAX_JSON_BRACKETS = 1 << 17  # besides one for every 6 characters; even `[]` takes 60 bytes
