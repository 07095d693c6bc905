// VG-NSL with the bottleneck of Kojima, Averbuch-Elor, Rush and Artzi (2020), for 20,000 steps.
// The parser sees only a small tag of each word. Images are still matched in 512 dimensions.
(import 'vgnsl_coco.jsonnet') + {
  model+: {
    parser: {
      type: 'bottleneck',
      dim: 1,  // of a tag
      // A pair's score: 'ws' is a learnt weighted sum of its two tags. With a dim of 1, it may also
      // be 'mean', or 'mean_hi', which is the left tag plus 20 times the right one.
      score_fn: 'ws',
      combine_fn: 'mean',  // a phrase's tag: the 'mean' or the 'max' of its children's
    },
  },
}
