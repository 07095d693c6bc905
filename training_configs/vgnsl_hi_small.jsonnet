// VG-NSL+HI for corpora of some 30,000 captions. Self-F1 on Flickr8k chose these settings.
(import 'vgnsl_hi.jsonnet') + {
  model+: { embedding_deviation: 0.2, centre_features: true },
  trainer+: { num_epochs: 5 },  // about 1,400 steps; a smaller corpus needs more epochs
}
