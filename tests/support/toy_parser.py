"""A parser with confidences and concreteness whose values can be worked out by hand."""

from vgnsl_plugin.parsers.trivial import TrivialParser


class ToyParser(TrivialParser):
    """Right-branching. A phrase of n words has confidence 1/n, a word concreteness len/10."""

    language = "en"

    def __init__(self):
        super().__init__("right")
        self.seen = []

    def parse(self, sentences):
        self.seen.append([list(tokens) for tokens in sentences])
        trees = super().parse(sentences)
        for tree in trees:
            tree.confidences = [1 / (end - start) for start, end in tree.spans]
        return trees

    def concreteness(self, token):
        return len(token) / 10 if token.isalpha() else None
