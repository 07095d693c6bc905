// hessel.jsonnet with the head-initial weight.
(import 'hessel.jsonnet') + { model+: { right_weight: 20 } }
