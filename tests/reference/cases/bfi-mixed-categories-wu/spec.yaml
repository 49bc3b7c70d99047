title: Two to six categories per item, identified step by step
data:
  path: data.csv
groups:
  column: gender
  labels: {1: Male, 2: Female}
  reference: Male
scale:
  factors:
    Extraversion: [E1, E2, E3, E4, E5]
    Neuroticism: [N1, N2, N3, N4, N5]
  reverse: [E1, E2]
anchors: [E2, E5, N3]
analysis:
  methods: [ccfa-wu]
  baselines: [anchored, constrained]
  missing: listwise
calibration: {replications: 0}
