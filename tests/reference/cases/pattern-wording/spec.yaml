# Real answers: the complete rows of psych's bfi.
title: Two traits and a factor for negative wording
data:
  path: data.csv
groups:
  column: gender
  reference: Male
scale:
  factors:
    Conscientiousness: [C1, C2, C3, C4, C5]
    Openness: [O1, O2, O3, O4, O5]
    Negative: [C4, C5, O2, O5]
  orthogonal: [Negative]
  reverse: [C4, C5, O2, O5]
analysis:
  methods: [ccfa, linear]
  baselines: []
  missing: listwise
calibration: {replications: 0}
