// Random trees: neighbours are joined in a random order, which follows from pytorch_seed.
(import 'fitted.libsonnet') + { model: { type: 'trivial_trees', shape: 'random' } }
