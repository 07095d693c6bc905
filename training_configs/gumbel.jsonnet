// The Gumbel tree-LSTM (Choi, Yoo and Lee 2018), trained for image-caption retrieval.
(import 'common.libsonnet') + {
  model: {
    type: 'gumbel',
    embedding_dim: 512,  // words, phrases and images
    margin: 0.2,  // of the ranking loss
    temperature: 1.0,  // of the Gumbel-softmax
  },
  // The paper gives no schedule for this system, so it has VG-NSL's.
  trainer+: {
    num_epochs: 30,
    optimizer: { type: 'fused_adam', lr: 5e-4, max_grad_norm: 2.0 },
    learning_rate_scheduler: { type: 'multi_step', milestones: [15], gamma: 0.5 },
  },
}
