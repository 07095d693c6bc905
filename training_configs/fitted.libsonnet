// For systems that are fitted before the first epoch. That one epoch only scores them.
(import 'common.libsonnet') + {
  data_loader+: { batch_size: 4096, shuffle: false },
  trainer+: { num_epochs: 1, optimizer: { type: 'sgd', lr: 0 } },
}
