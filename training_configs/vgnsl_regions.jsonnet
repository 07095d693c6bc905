// VG-NSL+HI on the regions of each photo, which lets `vgnsl ground` point at a phrase.
// It needs features of shape (images, regions, width), as `vgnsl prepare --regions` writes.
local demo(split) = {
  captions: 'fixtures/demo/%s_caps.txt' % split,
  features: 'fixtures/demo/%s_regions.npy' % split,
};
(import 'vgnsl_hi.jsonnet') + {
  train_data_path: demo('train'),
  validation_data_path: demo('dev'),
  vocabulary+: { min_count: 2 },
  // Captions of one length compete fairly, since a caption's score is a sum over its words.
  data_loader+: { batch_size: 48, by_length: true },
  model+: {
    embedding_dim: 96,
    hidden_dim: 32,
    embedding_deviation: 0.05,
    centre_features: true,
    normalise_features: false,
    precision: 'auto',
    matcher: {
      type: 'regions',
      grid: 8,  // a finer grid is averaged down to this in training, but not in pointing
      dropout: 0.2,
      hinge_weight: 0,  // of VG-NSL's matching loss, beside the loss over words
    },
  },
  trainer+: {
    num_epochs: 8,
    validation_metric: '-loss',  // R@1 sees only the mean region, and so judges poorly
    optimizer: { type: 'adamw', lr: 8e-3, weight_decay: 0.15 },
    learning_rate_scheduler: { type: 'polynomial_decay', end_learning_rate: 1e-5 },
  },
}
