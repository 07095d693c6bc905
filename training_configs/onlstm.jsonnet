// ON-LSTM (Shen, Tan, Sordoni and Courville 2019) at the size of the paper's appendix C.
(import 'common.libsonnet') + {
  model: {
    type: 'onlstm',
    embedding_dim: 512,  // and of every hidden layer
    layers: 3,
    chunk_size: 16,  // neurons that share a master gate; must divide embedding_dim
    parse_layer: 2,  // whose master forget gate gives the distances, counted from 1
    // Scales the dropout of words (0.1), inputs (0.5), layers (0.3), outputs (0.45) and recurrent
    // weights (0.45), and the penalties on activations (2) and their change (1).
    regularisation: 1.0,
    right_biased: false,  // true decodes as the original code does, not by Algorithm 1
    // punctuation_on_top: true attaches final punctuation above the rest.
  },
  data_loader+: { batch_size: 64, by_length: true },
  validation_data_loader+: { batch_size: 256, by_length: true },
  trainer+: {
    num_epochs: 100,
    patience: 5,  // epochs without a better validation perplexity
    // The authors' code with --optimizer adam, at a rate that the VG-NSL paper tried.
    optimizer: { type: 'fused_adam', lr: 1e-3, betas: [0, 0.999], eps: 1e-9, weight_decay: 1.2e-6, max_grad_norm: 0.25 },
    learning_rate_scheduler: { type: 'plateau', factor: 0.5, patience: 2, threshold: 0 },
  },
}
