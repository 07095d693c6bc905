// VG-NSL+HI: the paper's model with the head-initial bias.
(import 'vgnsl.libsonnet') + { model+: { head_initial_weight: 20 } }
