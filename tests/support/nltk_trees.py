"""NLTK's trees as an independent reference."""


def spans_of(tree):
    leaves = tree.treepositions("leaves")
    covered = (
        [index for index, leaf in enumerate(leaves) if leaf[: len(node)] == node]
        for node in tree.treepositions()
    )
    return {(inside[0], inside[-1] + 1) for inside in covered if len(inside) > 1}
