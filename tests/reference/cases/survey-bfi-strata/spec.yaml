# The answers are real (psych's bfi); the design is simulated.
title: Weights, and strata whose clusters hold both groups and share their numbers
data:
  path: data.csv
  weights: weight
  cluster: unit
  strata: zone
groups:
  column: gender
  reference: Male
scale:
  factors:
    Neuroticism: [N2, N3, N4, N5]
    Agreeableness: [A2, A3, A5]
analysis:
  methods: [ccfa, linear]
  baselines: []
  missing: available
calibration: {replications: 0}
