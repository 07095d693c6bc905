// Right-branching trees.
(import 'fitted.libsonnet') + { model: { type: 'trivial_trees', shape: 'right' } }
