# The answers are real (psych's bfi); the design is simulated.
title: Weights, and clusters within three groups
data:
  path: data.csv
  weights: weight
  cluster: cluster
groups:
  column: band
  reference: middle
scale:
  factors:
    Neuroticism: [N1, N2, N3, N4, N5]
analysis:
  methods: [ccfa, linear]
  baselines: []
  missing: listwise
calibration: {replications: 0}
