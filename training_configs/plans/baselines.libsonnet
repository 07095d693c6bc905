// The neural baselines on MSCOCO, cut down to a few CPU minutes each. Returns a list of sections.
local paper = import 'paper.libsonnet';

function(coco)
  local set(overrides) = { overrides+: overrides };
  local s = paper.systems(coco, null, null, null, null);
  local small(epochs, steps, overrides) = { seeds: 3 } + set(overrides {
    'model.embedding_dim': 128,
    'vocabulary.max_words': 2000,
    'trainer.optimizer.lr': 2e-3,
    'trainer.num_epochs': epochs,
    'data_loader.batches_per_epoch': steps,
  });
  local prpn = s.prpn + small(6, 500, { 'model.layers': 1 }) + { seeds: 2 };
  local onlstm = s.onlstm + small(4, 500, { 'model.chunk_size': 8, 'model.regularisation': 0.2 });
  local gumbel = s.gumbel + small(1, 400, {}) + { seeds: 1 };
  local originals_decoder = {
    label+: ", its authors' decoder",
    decoding: { 'model.right_biased': true, 'model.punctuation_on_top': true },
    paper: {},
  };
  // With one epoch there is no checkpoint to choose, so validation is cut short.
  local pcfg(label, steps) = coco { label: label, config: 'compound_pcfg', seeds: 3 } + set({
    'trainer.num_epochs': 1,
    'data_loader.batches_per_epoch': steps,
    'validation_data_loader.batches_per_epoch': 2,
  });
  local unguided = pcfg('Compound PCFG, as its authors have it', 1200) + set({ 'model.guided_steps': 0 }) + { seeds: 1 };

  [
    {
      name: 'baselines',
      title: 'Neural baselines',
      text: |||
        These are trained for minutes, so they don't show what a system reaches at full size. PRPN,
        ON-LSTM and Gumbel have a quarter of the paper's width and 2,000 words.

        - **PRPN** is 10 points under the paper, and misses mostly VPs and PPs. The decoder accounts for
          about 6, on two seeds: [its authors'](baselines.md#prpn-and-on-lstm) is right-biased and never
          met punctuation, so here final punctuation goes on top. The rest may be
          [short training](#prpn-and-on-lstm-as-they-train).
        - **The compound PCFG** has its default config but for the number of steps, of 4 captions each.
          As its authors have it, this seed joins articles to the word before them, misses the NPs, and
          scores like random trees. The default therefore [guides](baselines.md#compound-pcfg-and-vc-pcfg)
          the first 200 steps. We chose that guide by the F1 of these trees, so its score is not the
          published method's.
      |||,
      columns: ['NP', 'VP', 'PP', 'f1', 'difference', 'pcfg_f1'],
      rows: [s.random { seeds: 3 }, prpn, prpn + originals_decoder, onlstm, onlstm + originals_decoder]
            + [gumbel, pcfg('Compound PCFG, guided', 1200), unguided],
    },
    {
      name: 'steps',
      title: 'PRPN and ON-LSTM as they train',
      kind: 'curve',
      text: |||
        Perplexity is still falling when the runs end, after at most two passes over the captions; the
        paper allowed 100 passes over four times as many. PRPN gains about 3 points on the way, too few
        to show that training alone would close its gap. ON-LSTM's F1 is level from the start.
      |||,
      axis: 'Steps of 64 captions',
      columns: ['f1', 'perplexity'],
      rows: [
        system { series: system.label, label+: ', step %d' % (500 * epoch), epoch: epoch, x: 500 * epoch, paper: {} }
        for system in [prpn, onlstm]
        for epoch in [1, 2, 4, 6]
        if epoch <= system.overrides['trainer.num_epochs']
      ],
    },
  ]
