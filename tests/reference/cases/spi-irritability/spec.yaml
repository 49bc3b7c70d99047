title: Irritability across sex
data:
  path: data.csv
groups:
  column: sex
  labels: {1: Male, 2: Female}
  reference: Female
scale:
  factors:
    Irritability: [q_952, q_1357, q_1683, q_1585, q_176]
  reverse: [q_1683, q_1585, q_176]
anchors: [q_952, q_1683]
analysis:
  methods: [ccfa, ccfa-wu, grm, grm-logit, lor, linear, tobit]
  baselines: [anchored, constrained]
  missing: listwise
  lor_score: sum
calibration: {replications: 0}
