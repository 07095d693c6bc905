// Algorithm 1 of the paper: split where neighbouring words have the least mutual information.
(import 'fitted.libsonnet') + {
  model: {
    type: 'pmi',
    smoothing: 0.01,  // added to every count, so that unseen pairs can be ranked
  },
}
