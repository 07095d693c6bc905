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
    joined_captions: 1,  // as in the authors' parsing script; more are read as running text
    guided_steps: 0,  // more than 0 adds a guide of ours, as prpn_guided.jsonnet does
    right_biased: false,  // true decodes as the original code does, not by Algorithm 1
    punctuation_on_top: false,  // true attaches final punctuation above the rest
  },
  // Not by_length: the batch norms would learn each caption's length from the rest of its batch.
  data_loader+: { batch_size: 64 },
  validation_data_loader+: { batch_size: 256, by_length: true },
  trainer+: {
    num_epochs: 100,
    patience: 5,  // epochs without a better validation perplexity
    // The settings of the authors' code, at a rate that the VG-NSL paper tried.
    optimizer: { type: 'fused_adam', lr: 1e-3, betas: [0, 0.999], eps: 1e-9, weight_decay: 1e-6, max_grad_norm: 1.0 },
    learning_rate_scheduler: { type: 'plateau', factor: 0.5, patience: 2, threshold: 0 },
  },
}
