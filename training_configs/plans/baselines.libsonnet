// The neural baselines on MSCOCO, cut down to a few CPU minutes each. Returns a list of sections.
local paper = import 'paper.libsonnet';

function(coco)
  local set(overrides) = { overrides+: overrides };
  local s = paper.systems(coco, null, null, null, null);
  local small(epochs, overrides={}) = { seeds: 3 } + set(overrides {
    'model.embedding_dim': 128,
    'vocabulary.max_words': 2000,
    'trainer.optimizer.lr': 2e-3,
    'trainer.num_epochs': epochs,
  });
  local short_epochs = { 'data_loader.batches_per_epoch': 500 };
  local prpn_for(epochs, overrides={}) = s.prpn + small(epochs, short_epochs + overrides { 'model.layers': 1 }) + { seeds: 5 };
  local prpn = prpn_for(16);
  local unguided_prpn(label, joined) =
    prpn_for(1, { 'model.guided_steps': 0, 'model.joined_captions': joined }) + { label+: ', unguided, ' + label, paper: {} };
  local onlstm = s.onlstm + small(12, short_epochs { 'model.chunk_size': 8, 'model.regularisation': 0.2 });
  local gumbel = s.gumbel + small(1, short_epochs);
  local originals_decoder = {
    label+: ", its authors' decoder",
    decoding: { 'model.right_biased': true, 'model.punctuation_on_top': true },
    paper: {},
  };
  // The PCFGs are scored at a given step, so validation chooses nothing and is cut short.
  local pcfg(label, config, epochs) = coco { label: label, config: config, seeds: 3, epoch: epochs } + set({
    'trainer.num_epochs': epochs,
    'data_loader.batches_per_epoch': 1500,
    'validation_data_loader.batches_per_epoch': 2,
  });
  local guided = pcfg('Compound PCFG', 'compound_pcfg', 4);
  local unguided = pcfg('Compound PCFG, unguided', 'compound_pcfg', 1) + set({ 'model.guided_steps': 0 });
  local at(system, epoch, steps) =
    system { series: system.label, label+: ', step %d' % (steps * epoch), epoch: epoch, x: steps * epoch, paper: {} };

  [
    {
      name: 'baselines',
      title: 'Neural baselines',
      text: |||
        These are trained for minutes, so they don't show what a system reaches at full size. PRPN,
        ON-LSTM and Gumbel have a quarter of the paper's width and 2,000 words. The PCFGs have their
        default configs but for the number of steps.

        PRPN and the PCFGs have a guide of ours for their first steps. It reads no tree, but we chose
        it by the F1 of these trees, so a guided score is not the published method's.

        - **PRPN** is 4 points over the paper because of [its guide](baselines.md#prpn-and-on-lstm).
          Unguided, the seed decides which kind of tree it learns: on running text, its five seeds
          score from 14 to 51, at perplexities within 1 of each other. The paper too finds it
          unstable on fewer captions (30.8 ± 17.9 on Multi30K).
        - **The compound PCFG**, unguided, often joins articles to the word before them and misses the
          NPs, although it has its authors' symbols and learning rate. With
          [its guide](baselines.md#compound-pcfg-and-vc-pcfg), every seed is far above random trees.
      |||,
      columns: ['NP', 'VP', 'PP', 'f1', 'difference', 'pcfg_f1'],
      rows: [s.random { seeds: 5 }, prpn, prpn + originals_decoder, unguided_prpn('running text', 2), unguided_prpn('single captions', 1), onlstm, onlstm + originals_decoder]
            + [gumbel, guided, unguided, pcfg('VC-PCFG', 'vc_pcfg', 1) { seeds: 2 }],
    },
    {
      name: 'steps',
      title: 'PRPN and ON-LSTM as they train',
      kind: 'curve',
      text: |||
        The runs end after five passes over the captions for PRPN, and four for ON-LSTM. By then PRPN's
        perplexity has nearly stopped falling, and ON-LSTM's falls slowly. From step 4,000 on, neither
        gains a point of F1.
      |||,
      axis: 'Steps of 64 captions',
      columns: ['f1', 'perplexity'],
      rows: [at(prpn, epoch, 500) for epoch in [1, 2, 4, 8, 12, 16]] + [at(onlstm, epoch, 500) for epoch in [1, 2, 4, 8, 12]],
    },
    {
      name: 'pcfg_steps',
      title: 'The compound PCFG after its guide',
      text: 'The guide ends at step 200, and F1 holds long after it. A step has 4 captions.',
      columns: ['NP', 'VP', 'PP', 'f1', 'difference'],
      rows: [s.random { seeds: 5 }] + [at(guided, epoch, 1500) for epoch in [1, 2, 4]],
    },
  ]
