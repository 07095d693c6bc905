// docs/results.md: the paper's tables on MSCOCO captions, with each photo's objects as its features.
local paper = import 'paper.libsonnet';

function(data=error '--data must name the folder that has coco_objects/, coco/, flickr8k/, multi30k/, concreteness/ and vectors/')
  local set(overrides) = { overrides+: overrides };
  local coco = {
    test: data + '/coco/dev_trees.txt',
    overrides: {
      train_data_path: data + '/coco_objects/train_caps.txt',
      validation_data_path: data + '/coco_objects/dev_caps.txt',
    },
  };
  local s = paper.systems(
    coco,
    brysbaert=data + '/concreteness/brysbaert.tsv',
    mrc=data + '/concreteness/mrc.csv',
    text=data + '/multi30k/en_text_only.txt.gz',
    vectors=null,
  ) + { vgnsl+: { config: 'vgnsl_coco', seeds: 3 }, vgnsl_hi+: { config: 'vgnsl_hi_coco', seeds: 3 } };

  // VG-NSL+HI early in Table 1's runs, and runs that stop there with something changed.
  local early(label) = s.vgnsl_hi { label: 'VG-NSL+HI, ' + label, seeds: 3, epoch: 6, paper: {} };
  local changed(label, overrides) = early(label) + set(overrides { 'trainer.num_epochs': 6 });
  local shuffled = { 'data_loader.shuffle_images': true };
  local tf_idf = { 'data_loader.text_features': true, 'validation_data_loader.text_features': true };
  local unestimated(system, config) =
    coco { label: system.label + ', without estimates', config: config, seeds: 1, paper: system.paper }
    + set({ 'model.ratings': data + '/concreteness/mrc.csv' });
  local from_resnet = { label+: ", from Flickr8k's ResNet features" } + set({
    train_data_path: data + '/flickr8k/train_caps.txt',
    validation_data_path: data + '/flickr8k/dev_caps.txt',
  });
  local fasttext(file) =
    s.vgnsl_hi_fasttext { config: 'vgnsl_hi_coco', seeds: 3, needs: null }
    + set({ 'model.word_vectors': data + '/vectors/' + file + '.vec', 'trainer.num_epochs': 12 });
  local vectors(label, file, seeds) = fasttext(file) { label: label, seeds: seeds, epoch: 12, paper: {} };
  // One epoch leaves no checkpoint to choose, so validation is cut short.
  local kojima(label, config, overrides={}) = coco { label: label, config: config, seeds: 1 } + set(overrides {
    'trainer.num_epochs': 1,
    'data_loader.batches_per_epoch': 6000,
    'validation_data_loader.batches_per_epoch': 1,
  });

  {
    version: 1,
    title: 'Results',
    text: |||
      The experiments of Shi, Mao, Gimpel and Livescu (2019) on MSCOCO, beside that paper's figures.
      [`vgnsl experiment`](experiments.md) writes this page:

      ```sh
      vgnsl experiment --plan coco_objects --data DATA --output runs/results --page docs/results.md
      ```

      `--figures docs/results/results.json` rewrites the page without training. The figures are from one
      core of an AMD EPYC, mostly with MKL's AVX-512 code forced on. Another processor rounds
      differently, which moves the scores as another seed would.

      ## How the data differs from the paper's

      | | here | the paper |
      | --- | --- | --- |
      | training captions | 101,138, of 37,400 MSCOCO photos; most photos have one or two | 414,000, five for each of 82,783 photos |
      | image features | 240 values: the presence, count and size of 80 annotated [object classes](photos.md#object-features-without-photos) | ResNet-101's 2,048 |
      | word list | the 5,264 words seen 4 times or more | 10,000 words |
      | VG-NSL's steps of 128 captions | 20,000 | 97,000 |
      | validation, for self-F1, R@1 and perplexity | 3,210 captions of 642 other photos | MSCOCO dev |
      | gold trees | Benepar's, of the 5,000 MSCOCO *dev* captions | Benepar's, of the 5,000 MSCOCO *test* captions |
      | text for Turney's estimate | 145,000 Multi30K captions | Wikipedia |

      No training caption or photo is among those that are scored. MSCOCO is by Lin et al. (2014),
      Multi30K by Elliott et al. (2016), and Flickr8k by Hodosh et al. (2013).
      The ratings are from Brysbaert et al. (2014) and the MRC database (Coltheart 1981).
    |||,
    sections: [
      {
        name: 'parsing',
        title: 'Parsing (Table 1)',
        text: |||
          Three quarters of the scored captions end in a full stop, which spoils every
          right-branching span. Attaching the full stop at the top makes right-branching **the baseline to
          beat**. These rows are more than 3 points from the paper:

          - **Hessel** is low because of the object features. ResNet features close the gap.
          - **Turney** is low and **Turney+HI** high, because of the estimates for unrated words, which
            the paper only outlines and takes from another text. Without estimates (the `brysbaert`
            configs on MRC's ratings), Turney+HI is within 1 point of the paper. Without estimates for
            words that end in -ing, Turney scores 41.7.
          - **Brysbaert+HI** is 3 points high. Choices that the paper leaves open move it as
            much: it scores 50.8 if capitalised words are unrated, 54.4 if plurals are rated as
            their singulars, and 46.3 if the full stop is rated as an average word.

          `python benchmarks/concreteness_choices.py DATA` prints the figures that the table lacks.
        |||,
        columns: ['NP', 'VP', 'PP', 'ADJP', 'f1', 'difference', 'pcfg_f1', 'self_f1'],
        reference: s.right_punct.label,
        rows: [s.random, s.left, s.right, s.right_punct, s.pmi, s.vgnsl, s.vgnsl_hi]
              + [s.turney, s.turney_hi, s.brysbaert, s.brysbaert_hi, s.hessel, s.hessel_hi]
              + [unestimated(s.turney, 'brysbaert'), unestimated(s.turney_hi, 'brysbaert_hi'), s.hessel + from_resnet],
      },
      {
        name: 'fasttext',
        title: 'Frozen word vectors (Table 1)',
        text: |||
          spaCy's `en_core_web_lg` stands in for fastText; `benchmarks/spacy_vectors.py` writes
          `DATA/vectors`. **The row is 8 points under the paper, and the vectors' length explains 4.**
          Training shrinks "a" until it vanishes in a sum: its trained part's length falls from 15 to 2.6,
          but its frozen part's stays at 5.3. Centring helps less than shrinking. No cause was found for
          the rest. The authors' `partial-fixed` embeddings give our gradient within 1e-5
          (`benchmarks/authors_vectors.py`).
        |||,
        columns: ['NP', 'VP', 'PP', 'ADJP', 'f1', 'self_f1'],
        rows: [fasttext('plain'), vectors('Vectors times 0.3', 'shrunk', 1), vectors('Vectors centred', 'centred', 1)],
      },
      {
        name: 'images',
        title: 'What the images give',
        text: |||
          VG-NSL+HI is trained with each photo's own features, with those of a random other photo
          ("shuffled"), or with no photo and the caption's TF-IDF vector as its features. Wrong images
          ruin the parser, but the caption's own words do about as well as the right images. All rows are
          scored at the same step, since R@1 can't choose a checkpoint among shuffled images.
        |||,
        columns: ['f1', 'difference'],
        rows: [
          early('real features'),
          changed('shuffled', shuffled),
          changed('TF-IDF', tf_idf),
        ],
      },
      paper.selection(s) {
        text: |||
          R@1 is image-to-caption retrieval among the validation captions, where a caption's vector
          is the sum of its constituents'.
        |||,
      },
      {
        name: 'efficiency',
        title: 'Data efficiency (Figure 4)',
        kind: 'curve',
        text: |||
          Every row takes the same number of steps. A run draws its own photos, with all their
          captions, and takes its word list from them. Our 100% is a quarter of the paper's captions.
        |||,
        axis: 'Training images, %',
        columns: ['captions', 'f1'],
        rows: [
          (if percent == 100 then early(label) else changed(label, { 'data_loader.image_fraction': percent / 100 }))
          + { series: 'VG-NSL+HI', x: percent }
          for percent in [1, 5, 20, 100]
          for label in ['%d%%' % percent]
        ],
      },
      paper.concreteness(s),
      (import 'multi30k.jsonnet')(data).sections[0],
      {
        name: 'kojima',
        title: 'A bottleneck (Kojima et al. 2020)',
        text: |||
          The parser sees [one number](baselines.md#kojima-et-als-bottleneck) for each word. At the same
          step, the full VG-NSL+HI scores 47.1. Their other variants were not run.
        |||,
        columns: ['f1'],
        rows: [
          kojima('Bottleneck', 'kojima'),
          kojima('Bottleneck+HI', 'kojima_hi'),
          kojima('Bottleneck+HI, fixed scorer', 'kojima_hi', { 'model.parser.score_fn': 'mean_hi', 'model.parser.combine_fn': 'max' }),
        ],
      },
    ] + (import 'baselines.libsonnet')(coco),
  }
