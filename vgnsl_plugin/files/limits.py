"""Limits on input, far above real use, so that a wrong file is refused at once."""

MAX_TOKENS = 10_000
"""In one caption of a corpus, or one tree of a file. Parsing has no such limit."""

MAX_TREE_DEPTH = 30_000
"""Room for the deepest binary tree over `MAX_TOKENS`, with tags and unary chains."""

MAX_LINE_LENGTH = 1_000_000
"""In characters. A JSON document is exempt, since it is usually one line."""

MAX_TEXT_LENGTH = 1 << 31
"""In characters, of a file that is read whole. Streams have no such limit."""

MAX_EXPANSION = 200
"""Such a file's characters for each stored byte, after 2**25. Real text has about 10."""

MAX_JSON_DEPTH = 100
MAX_JSON_BRACKETS = 1 << 17
"""Besides one for every 6 characters. An array or object takes 60 bytes or more, even if empty."""

MAX_MEMBER_SIZE = 1 << 24
"""In bytes, of a text or JSON file in a tar shard."""

MAX_IMAGE_PIXELS = 150_000_000
