// Kojima et al.'s simplified VG-NSL, with the head-initial bias.
(import 'kojima.jsonnet') + { model+: { head_initial_weight: 20 } }
