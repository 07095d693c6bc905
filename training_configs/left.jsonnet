// Left-branching trees.
(import 'fitted.libsonnet') + { model: { type: 'trivial_trees', shape: 'left' } }
