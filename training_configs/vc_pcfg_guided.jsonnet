// VC-PCFG with a guide of ours for its first steps. This is not the published method.
// The guide reads no tree, but we chose it by dev F1, on English only: see docs/baselines.md.
(import 'vc_pcfg.jsonnet') + { model+: { guided_steps: 200 } }
