// The neural baselines on MSCOCO, cut down to a few CPU minutes each. Returns a list of sections.
local paper = import 'paper.libsonnet';

function(coco)
  local set(overrides) = { overrides+: overrides };
  local s = paper.systems(coco, null, null, null, null);
  local prpn(joined) =
    s.prpn + paper.small.prpn + { seeds: 5 } + set({ 'model.guided_steps': 0, 'model.joined_captions': joined });
  local guided_prpn =
    s.prpn + paper.small.prpn + { label: 'Guided PRPN', config: 'prpn_guided', seeds: 5, paper: {} }
    + set({ 'trainer.num_epochs': 16 });
  local onlstm = s.onlstm + paper.small.onlstm + set({ 'trainer.num_epochs': 12 });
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

  [
    {
      name: 'baselines',
      title: 'Neural baselines',
      text: |||
        These systems train for minutes, so their rows don't show what they reach at full size. PRPN,
        ON-LSTM and Gumbel have a quarter of the paper's width. The [guided](baselines.md#guided-variants)
        rows are variants of ours, whose guides were chosen by F1 on these same trees.

        **The authors' code shares our low scores.** `benchmarks/authors_pcfg.py` and `authors_prpn.py`
        train it beside ours, on the same captions and 2,000 words. With the same weights, the PCFGs'
        gradients agree within 2e-6. No other cause was found for PRPN's gap to the paper.

        | F1, and by seed | ours | the authors' |
        |---|---|---|
        | compound PCFG, 1,000 steps | 31.7 (27.6, 40.3, 27.3) | 36.2 (37.7, 27.7, 43.3) |
        | PRPN, 500 steps | 36.5 (38.9, 40.6, 30.1) | 30.8 (34.5, 24.8, 33.2) |

        Three seeds can't tell the two sides apart.
      |||,
      columns: ['NP', 'VP', 'PP', 'f1', 'pcfg_f1'],
      rows: [
        s.random,
        prpn(1),
        prpn(2) { label+: ', running text', paper: {} },
        onlstm,
        s.gumbel + paper.small.gumbel,
        pcfg('Compound PCFG', 'compound_pcfg', 1) + set({ 'model.guided_steps': 0 }),
        guided_prpn,
        guided_prpn + originals_decoder,
        pcfg('Guided compound PCFG', 'compound_pcfg_guided', 4),
        pcfg('Guided VC-PCFG', 'vc_pcfg_guided', 1) { seeds: 2 },
      ],
    },
  ]
