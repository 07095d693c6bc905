// The caption grammar, which is this project's and not the paper's: see docs/grammar.md.
// One run trains a VG-NSL guide, then draft grammars, then the grammar that is kept.
// The recipe was tuned on the F1 of the MSCOCO and Multi30K dev trees.
local optimizer = { type: 'fused_adam', lr: 3e-3, betas: [0.75, 0.999], max_grad_norm: 3.0 };
local scheduler = { type: 'polynomial_decay', power: 0.5, end_learning_rate: 0.0 };

(import 'common.libsonnet') + {
  model: {
    type: 'grammar',
    nonterminals: 64,
    preterminals: 96,
    embedding_dim: 128,
    ending_classes: 128,  // unknown words fall into at most this many classes, by their endings
    // head_direction: 'initial' by default; 'final' mirrors the bonuses and the guide; or 'auto'
    word_dropout: 1.0,  // a word seen n times is read as unknown with probability this / (this + n)

    guide: {
      archive: null,  // a trained model to use instead of training this one
      model: {
        type: 'vgnsl',
        head_initial_weight: 20,
        embedding_dim: 256,
        embedding_deviation: 0.2,
        centre_features: true,
      },
      training: {
        num_epochs: 3,
        batch_size: 128,
        optimizer: { type: 'fused_adam', lr: 5e-4, max_grad_norm: 2.0 },
      },
    },

    // What the drafts learn from. A weight of 0 turns a bonus off.
    bonuses: {
      // Word sequences shared with the image's other captions, or with those of similar images.
      overlap: { type: 'overlap', weight: 1.5, partners: 4 },
      right_edge: { type: 'right_edge', weight: 0.2 },
      left_edge: { type: 'left_edge', weight: 0.0 },
      guide: { type: 'guide', weight: 0.3 },
    },

    drafts: {
      count: 4,  // without any drafts, the final grammar learns from the bonuses itself
      archives: [],  // trained models that count as further drafts
      training: {
        num_epochs: 1,
        batch_size: 48,
        min_length: 3,
        max_length: 17,
        optimizer: optimizer,
        learning_rate_scheduler: scheduler,
      },
      // Added to the drafts' mean span probabilities before their consensus trees are chosen.
      revisions: {
        opening: { type: 'opening', weight: 3.0, threshold: 0.4 },
        deletion: { type: 'deletion', weight: 0.25, limit: 2.0 },
        symmetry: { type: 'symmetry', weight: 3.0 },
      },
      weight: 6.0,  // the final grammar's bonus for a span of those trees
    },
  },
  data_loader+: { batch_size: 48, min_length: 3, max_length: 23 },
  trainer+: { num_epochs: 2, optimizer: optimizer, learning_rate_scheduler: scheduler },
}
