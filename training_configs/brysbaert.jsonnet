// Concreteness parsing from people's ratings (Brysbaert, Warriner and Kuperman 2014).
(import 'fitted.libsonnet') + {
  model: {
    type: 'brysbaert',
    // Made-up ratings for the demo corpus. With real captions, override this too.
    ratings: 'fixtures/demo/synthetic_brysbaert.tsv',
    column: null,  // the ratings' column, if its name is an unusual one
    right_weight: 1,  // τ in Algorithm 2
  },
}
