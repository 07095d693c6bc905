// Concreteness parsing from the MRC ratings, spread to unrated words (Turney et al. 2011).
(import 'fitted.libsonnet') + {
  model: {
    type: 'turney',
    // Made-up ratings for the demo corpus. With real captions, override this too.
    ratings: 'fixtures/demo/synthetic_mrc.csv',
    column: null,  // the ratings' column, if its name is an unusual one
    text: null,  // a large text to compare words in; null uses the training captions
    window: 2,  // context words on each side
    neighbours: 20,  // the most similar rated words, whose ratings are averaged
    right_weight: 1,  // τ in Algorithm 2
  },
}
