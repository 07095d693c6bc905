// The caption grammar for Japanese captions of MSCOCO, such as YJ Captions. Set train_data_path and
// validation_data_path. Captions without spaces between their words need the `ja` extra.
(import 'grammar_captions.jsonnet') + {
  dataset_reader+: { language: 'ja' },
  model+: { head_direction: 'auto' },  // 'final' on Japanese, 'initial' on the English demo corpus
}
