// PRPN (Shen, Lin, Huang and Courville 2018) at the size of the paper's appendix C.
(import 'common.libsonnet') + {
  model: {
    type: 'prpn',
    embedding_dim: 512,  // and of every hidden layer
    layers: 2,  // the paper tried 1, 2 and 3
    slots: 15,  // earlier states that attention can reach
    lookback: 5,  // earlier words that a distance depends on
    resolution: 0.1,  // a gate shuts once a distance is larger by this much
    dropout: 0.2,
    right_biased: false,  // true decodes as the original code does, not by Algorithm 1
  },
  data_loader+: { batch_size: 64, by_length: true },
  validation_data_loader+: { batch_size: 256, by_length: true },
  trainer+: {
    num_epochs: 100,
    patience: 5,  // epochs without a better validation perplexity
    optimizer: { type: 'fused_adam', lr: 1e-3, max_grad_norm: 1.0 },
  },
}
