title: Tiredness and calmness across three studies
data:
  path: data.csv
groups:
  column: study
  reference: RIM
scale:
  factors:
    Tiredness: [sleepy, tired, sluggish, dull, wide_awake]
    Calmness: [calm, relaxed, at_ease, serene]
  reverse: [wide_awake]
  residual_covariances: [[sleepy, tired]]
anchors: [tired, sluggish, relaxed]
analysis:
  methods: [ccfa, ccfa-wu, grm, grm-logit, lor, linear, tobit]
  baselines: [anchored, constrained]
  missing: available
  lor_score: latent
calibration: {replications: 0}
