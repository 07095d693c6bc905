// VG-NSL with the hyperparameters of the paper (section 4.3 and appendix B).
(import 'common.libsonnet') + {
  model: {
    type: 'vgnsl',
    embedding_dim: 512,  // words, phrases and images
    hidden_dim: 128,  // of the network that scores a pair
    margin: 0.2,  // of the matching loss and of the reward
    head_initial_weight: 0,  // λ in equation 3
    // Also head_direction: 'initial' (the default), 'final', or 'auto' to choose from the captions.
    // 'released' is what the authors' code, and so the paper's tables, computed.
    // 'printed' is what the paper's equations say.
    objective: 'released',
    embedding_deviation: 1.0,  // embeddings start from N(0, this²)
    normalise_features: true,  // scale image features to unit length, as the authors' are
    centre_features: false,  // subtract their training mean first
    word_vectors: null,  // a fastText or GloVe file to fill the first dimensions, frozen
    word_vector_dim: 300,  // and word_vector_encoding, if the file needs one
    // A caption's vector in retrieval, which chooses the checkpoint: the sum of its
    // 'constituents', or its 'root' as in the authors' code. It has no part in the loss.
    caption_vector: 'constituents',
    compiled: true,  // false runs the plain torch definition, as a GPU always does
    // The keys above build three parts. `parser`, `matcher` and `reinforce` replace them:
    //   parser: { type: 'mlp', num_layers: 2 }, matcher: { type: 'mlp', width: 1024 },
  },
  trainer+: {
    num_epochs: 30,
    optimizer: { type: 'fused_adam', lr: 5e-4, max_grad_norm: 2.0 },
    // 2.5e-4 after 15 epochs, as in the paper. The authors' code has a gamma of 0.1.
    learning_rate_scheduler: { type: 'multi_step', milestones: [15], gamma: 0.5 },
  },
}
