// turney.jsonnet with the head-initial weight.
(import 'turney.jsonnet') + { model+: { right_weight: 20 } }
