// The systems and figures of Shi, Mao, Gimpel and Livescu (2019), for plans to share.
local scores(np, vp, pp, adjp, f1, self_f1=null) =
  std.prune({ NP: np, VP: vp, PP: pp, ADJP: adjp, f1: f1, self_f1: self_f1 });

local row(label, config, seeds, paper) =
  { label: label, config: config, seeds: seeds, paper: paper };

// A row that reads a file which the user may not have.
local using(name, key, file) =
  if file == null then { needs: name } else { overrides+: { [key]: file } };

{
  // Table 1, by config. `common` is added to every row; a file that is null marks its rows.
  systems(common, brysbaert, mrc, text, vectors)::
    local ratings = using('brysbaert', 'model.ratings', brysbaert);
    local turney = using('mrc', 'model.ratings', mrc) + { overrides+: std.prune({ 'model.text': text }) };
    local fasttext = using('vectors', 'model.word_vectors', vectors);
    {
      [system.config]: common + system
      for system in [
        row('Random', 'random', 5, scores(47.3, 10.5, 17.3, 33.5, 27.1, 32.4)),
        row('Left', 'left', 1, scores(51.4, 1.8, 0.2, 16.0, 23.3)),
        row('Right', 'right', 1, scores(32.2, 23.4, 18.7, 14.4, 22.9)),
        row('Right, final punctuation on top', 'right_punct', 1, {}),
        row('PMI', 'pmi', 1, scores(54.2, 16.0, 14.3, 39.2, 30.5)),
        row('PRPN', 'prpn', 5, scores(72.8, 33.0, 61.6, 35.4, 52.5, 60.3)),
        row('ON-LSTM', 'onlstm', 5, scores(74.4, 11.8, 41.3, 44.0, 45.5, 69.3)),
        row('Gumbel', 'gumbel', 5, scores(50.4, 8.7, 15.5, 34.8, 27.9, 40.1)),
        row('VG-NSL', 'vgnsl', 5, scores(79.6, 26.2, 42.0, 22.0, 50.4, 87.1)),
        row('VG-NSL+HI', 'vgnsl_hi', 5, scores(74.6, 32.5, 66.5, 21.7, 53.3, 90.2)),
        row('VG-NSL+HI+FastText', 'vgnsl_hi_fasttext', 5, scores(78.8, 24.4, 65.6, 22.0, 54.4, 89.8))
        + fasttext,
        row('Turney', 'turney', 1, scores(65.5, 30.8, 35.3, 30.4, 42.5)) + turney,
        row('Turney+HI', 'turney_hi', 1, scores(74.5, 26.2, 47.6, 25.6, 48.9)) + turney,
        row('Brysbaert', 'brysbaert', 1, scores(54.1, 27.8, 27.0, 33.1, 34.1)) + ratings,
        row('Brysbaert+HI', 'brysbaert_hi', 1, scores(73.4, 23.9, 50.0, 26.1, 47.9)) + ratings,
        row('Hessel', 'hessel', 1, scores(50.9, 21.7, 32.8, 27.5, 33.2)),
        row('Hessel+HI', 'hessel_hi', 1, scores(72.5, 34.4, 65.8, 26.2, 52.9)),
      ]
    },

  // What a row adds to train a neural baseline in a CPU minute: a quarter of the width, for 500 steps.
  small::
    local cut(overrides) = { seeds: 3, overrides+: overrides {
      'model.embedding_dim': 128,
      'vocabulary.max_words': 2000,
      'trainer.optimizer.lr': 2e-3,
      'trainer.num_epochs': 1,
      'data_loader.batches_per_epoch': 500,
    } };
    {
      prpn: cut({ 'model.layers': 1 }),
      onlstm: cut({ 'model.chunk_size': 8, 'model.regularisation': 0.2 }),
      gumbel: cut({}),
    },

  table1(s):: [s.random, s.left, s.right, s.right_punct, s.pmi, s.prpn, s.onlstm, s.gumbel]
              + [s.vgnsl, s.vgnsl_hi, s.vgnsl_hi_fasttext]
              + [s.turney, s.turney_hi, s.brysbaert, s.brysbaert_hi, s.hessel, s.hessel_hi],

  // Table 3. Both criteria choose among the epochs of the same runs.
  selection(s):: {
    name: 'selection',
    title: 'Choosing checkpoints (Table 3)',
    columns: ['f1', 'self_f1', 'r1', 'epoch'],
    local by_r1 = { label+: ', by R@1', choose: 'own' },
    rows: [
      s.vgnsl { label+: ', by self-F1' },
      s.vgnsl + by_r1 + { paper: { f1: 47.7, self_f1: 83.4 } },
      s.vgnsl_hi { label+: ', by self-F1' },
      s.vgnsl_hi + by_r1 + { paper: { f1: 53.1, self_f1: 88.7 } },
    ],
  },

  // Tables 2 and 6, and Figure 6.
  concreteness(s):: {
    name: 'concreteness',
    title: 'Word concreteness (Tables 2 and 6, Figure 6)',
    kind: 'concreteness',
    text: |||
      Pearson's r between the systems' scores of the 100 most frequent words of the test trees.
      VG-NSL scores a word by its mean concreteness against the training images that it occurs with.
    |||,
    words: ['cat', 'pizza', 'train', 'woman', 'street', 'red', 'young', 'sitting', 'on', 'while', 'the'],
    rows: [
      s.turney { paper: { Brysbaert: 0.84, Hessel: 0.58 } },
      s.brysbaert { paper: { Hessel: 0.55 } },
      s.hessel { paper: {} },
      s.vgnsl { paper: { Turney: 0.74, Brysbaert: 0.71, Hessel: 0.84 } },
      s.vgnsl_hi { paper: { Turney: 0.72, Brysbaert: 0.71, Hessel: 0.85 } },
    ],
  },
}
