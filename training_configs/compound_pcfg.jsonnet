// The compound PCFG (Kim, Dyer and Rush 2019), with the settings of the authors' code.
(import 'common.libsonnet') + {
  model: {
    type: 'compound_pcfg',
    nonterminals: 30,
    preterminals: 60,
    symbol_dim: 256,  // of the symbol embeddings and the rule networks
    latent_dim: 64,  // of z, the vector that gives each sentence its own rule probabilities
    embedding_dim: 512,  // of the words and states of the BiLSTM that infers z
    guided_steps: 0,  // more than 0 adds a guide of ours, as compound_pcfg_guided.jsonnet does
  },
  data_loader+: { batch_size: 4, by_length: true, min_length: 2, max_length: 40 },
  validation_data_loader+: { batch_size: 32, by_length: true },
  trainer+: {
    num_epochs: 10,
    optimizer: { type: 'fused_adam', lr: 1e-3, betas: [0.75, 0.999], max_grad_norm: 3.0 },
  },
}
