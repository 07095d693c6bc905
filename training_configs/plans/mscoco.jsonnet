// Tables 1, 2, 3 and 6 at the paper's full size, from the authors' MSCOCO download:
//     vgnsl experiment --plan mscoco --data mscoco --output runs/mscoco
// The other arguments are optional: --input vectors=wiki.en.vec
local paper = import 'paper.libsonnet';

function(
  data=error "--data must name the authors' folder, which has train_caps.txt",
  trees=null,  // labelled trees of the test captions, for recall by label
  brysbaert=null,  // Brysbaert's ratings
  mrc=null,  // the MRC ratings, which Turney's estimate starts from
  text=null,  // a large text for Turney's estimate; else the training captions
  vectors=null,  // fastText vectors, 300 wide
  words=null,  // a word list; else the 10,000 most frequent training words
)
  local common = {
    test: if trees == null then data + '/test_ground-truth.txt' else trees,
    overrides: {
      train_data_path: data + '/train_caps.txt',
      validation_data_path: data + '/dev_caps.txt',
    } + if words == null then {} else { 'vocabulary.word_list': words },
  };
  local systems = paper.systems(common, brysbaert, mrc, text, vectors);
  local archived = { archive: true };
  {
    version: 1,
    title: 'Results on MSCOCO',
    text: |||
      Trained on the authors' training split, with checkpoints chosen on their dev split, and scored
      on their test trees. Those have no labels, so recall by label needs `--input trees=FILE`.
    |||,
    sections: [
      {
        name: 'parsing',
        title: 'Parsing (Table 1)',
        rows: paper.table1(systems { vgnsl+: archived, vgnsl_hi+: archived }),
      },
      paper.selection(systems),
      paper.concreteness(systems),
    ],
  }
