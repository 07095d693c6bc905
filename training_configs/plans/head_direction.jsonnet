// docs/head-direction.md: a bias for heads that come first or last, on Japanese and English.
function(data=error '--data must name the folder that has coco_japanese/, coco_objects/ and coco/')
  local corpus(name, test, language) = {
    test: data + '/' + test + '/dev_trees.txt',
    overrides: {
      train_data_path: data + '/' + name + '/train_caps.txt',
      validation_data_path: data + '/' + name + '/dev_caps.txt',
      'dataset_reader.language': language,
    },
  };
  local japanese = corpus('coco_japanese', 'coco_japanese', 'ja');
  local english = corpus('coco_objects', 'coco', 'en');

  local vgnsl(label, overrides) = {
    label: 'VG-NSL, ' + label,
    config: 'vgnsl_coco',
    seeds: 3,
    epoch: 1,
    overrides+: overrides { 'trainer.num_epochs': 1, 'data_loader.batches_per_epoch': 2000 },
  };
  local biased(label, direction) =
    vgnsl(label, { 'model.head_initial_weight': 20, 'model.head_direction': direction });
  local section(name, title, text, language, rows) = {
    name: name,
    title: title,
    text: text,
    reference: 'VG-NSL, no bias',
    columns: ['f1', 'difference', 'pcfg_f1', 'self_f1'],
    rows: [language + row for row in [
      { label: 'Left-branching', config: 'left', seeds: 1 },
      { label: 'Right-branching', config: 'right', seeds: 1 },
      vgnsl('no bias', {}),
    ] + rows],
  };

  {
    version: 1,
    title: 'Results by head direction',
    legend: false,
    text: |||
      What [`model.head_direction`](training.md#head-direction) does, with λ = 20. VG-NSL trains for
      only 2,000 steps here, a tenth of its usual budget, on each photo's annotated objects.
      In both languages the right direction helps and the wrong one harms, but longer training may
      change the gaps. On Japanese, VG-NSL is little better than left-branching.
      [results.md](results.md#reading-the-tables) explains the columns. This page is written by

      ```sh
      vgnsl experiment --plan head_direction --data DATA --output runs/heads --page docs/head-direction.md
      ```

      `auto` trains the same model as the direction that it chooses, so the two share a row. It logs
      these entropies, in bits, of the training captions' first and last words:

      | captions | first | last | `auto` chooses |
      | --- | --- | --- | --- |
      | Japanese, YJ Captions | 9.1 | 0.7 | `final` |
      | English, MSCOCO | 2.7 | 9.2 | `initial` |
      | German, Multi30K | 3.7 | 9.7 | `initial` |
      | French, Multi30K | 2.4 | 9.1 | `initial` |

      It is untried on a head-initial language without articles, such as Czech.
    |||,
    sections: [
      section('japanese', 'Japanese', |||
        Trained on 24,530 of the YJ Captions (Miyazaki and Shimizu 2016), and scored on 1,038 others,
        whose trees are model-labelled from GiNZA's analyses.
      |||, japanese, [
        biased('initial', 'initial'),
        biased('final and auto', 'auto'),
        { label: 'Grammar, auto', config: 'coco_japanese', seeds: 3 },
      ]),
      section('english', 'English', |||
        Trained on 101,138 MSCOCO captions, and scored on the 5,000 dev captions, whose trees are
        model-labelled by Benepar.
      |||, english, [biased('initial and auto', 'auto'), biased('final', 'final')]),
    ],
  }
