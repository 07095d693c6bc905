// brysbaert.jsonnet with the head-initial weight.
(import 'brysbaert.jsonnet') + { model+: { right_weight: 20 } }
