// VG-NSL+HI for the English captions of Multi30K. Its files are read as published:
//   "train_data_path": {"captions": "task1/tok/train.lc.norm.tok.en", "features": "train.npy"}
(import 'vgnsl_hi_small.jsonnet') + { dataset_reader+: { language: 'en' } }
