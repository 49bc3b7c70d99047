# The answers to N1 and N4 were deleted in one group each.
title: Neuroticism with an item left out in two age groups
data: {path: data.csv}
groups: {column: age, reference: Young}
scale:
  factors: {Neuroticism: [N1, N2, N3, N4, N5]}
anchors: [N2, N3]
analysis: {methods: [ccfa, linear], primary: ccfa, baselines: [anchored]}
calibration: {replications: 0}
