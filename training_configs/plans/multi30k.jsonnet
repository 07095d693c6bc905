// Table 4, on the Multi30K captions of the photos that Flickr8k has too:
//     vgnsl experiment --plan multi30k --data DATA --output runs/multi30k
// For all of Multi30K, change the files in `corpus`. Its published layout is read as it is.
local paper = import 'paper.libsonnet';

local languages = [['en', 'English'], ['de', 'German'], ['fr', 'French']];
local published = {  // in the order of `languages`
  PRPN: [30.8, 31.5, 27.5],
  'ON-LSTM': [38.7, 34.9, 27.7],
  'VG-NSL': [33.5, 36.3, 34.3],
  'VG-NSL+HI': [38.7, 38.3, 38.1],
};

function(data=error '--data must name the folder that has multi30k/ and flickr8k/')
  local corpus(code) = {
    local prefix = data + '/multi30k/' + code,
    test: prefix + '_dev_trees.txt',
    overrides: if code == 'en' then {
      train_data_path: data + '/flickr8k/train_caps.txt',
      validation_data_path: prefix + '_dev_trees.txt',  // the only copy of these captions
    } else {
      train_data_path: { captions: prefix + '_train_caps.txt', features: data + '/flickr8k/train_ims.npy' },
      validation_data_path: prefix + '_dev_caps.txt',
      'dataset_reader.language': code,
    },
  };
  local rows(n) =
    local code = languages[n][0];
    local row(system, config) =
      corpus(code) { label: languages[n][1] + ', ' + system, config: config, seeds: 3, paper: { f1: published[system][n] } };
    local unbiased = row('VG-NSL', 'multi30k_' + code) { overrides+: { 'model.head_initial_weight': 0 } };
    [
      row('PRPN', 'prpn') + paper.small.prpn + { seeds: 2 },
      row('ON-LSTM', 'onlstm') + paper.small.onlstm + { seeds: 2 },
      unbiased,
      row('VG-NSL+HI', 'multi30k_' + code),
    ] + if code == 'fr' then [unbiased { label+: ', longer', overrides+: { 'trainer.num_epochs': 25 } }] else [];
  {
    version: 1,
    title: 'Results on Multi30K',
    sections: [{
      name: 'multi30k',
      title: 'Three languages (Table 4)',
      text: |||
        Training has 6,993 of Multi30K's 29,000 photos, with ResNet-50 features, and five captions a
        photo (one in French). The trees are model-labelled validation captions, not the paper's: 1,014
        in English, and 200 in each other language. VG-NSL has [our settings](training.md#train-evaluate-predict)
        for small corpora.

        - **German without the bias** depends on the seed: the last epochs score from 22.7 to 33.6, and
          join 37% to 53% of articles to the word before them (English: 22% to 29%). Merging the
          articles' forms doesn't mend that (`benchmarks/german_articles.py`), and no further cause was found.
        - **French without the bias** lacks steps: 25 epochs close the gap.
        - **German PRPN** and **English ON-LSTM** differ from the paper by less than their seeds do.
        - No cause was found for the gaps of **English VG-NSL**, with or without the bias.
      |||,
      columns: ['f1'],
      rows: std.flatMap(rows, [0, 1, 2]),
    }],
  }
