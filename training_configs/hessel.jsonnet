// Concreteness parsing from how closely each word's images cluster (Hessel, Mimno and Lee 2018).
(import 'fitted.libsonnet') + {
  model: {
    type: 'hessel',
    neighbours: 50,  // nearest images
    right_weight: 1,  // τ in Algorithm 2
  },
}
