// Right-branching trees with the final punctuation attached on top.
(import 'fitted.libsonnet') + { model: { type: 'trivial_trees', shape: 'right_punct' } }
