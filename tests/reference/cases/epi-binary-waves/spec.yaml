title: Six yes-or-no neuroticism items on two occasions
data:
  path: data.csv
time: {waves: {Before: "{item}_t1", Later: "{item}_t2"}}
scale:
  factors:
    Neuroticism: [V7, V14, V16, V23, V31, V40]
anchors: [V14, V23]
analysis:
  methods: [ccfa, ccfa-wu]
  baselines: [anchored, constrained]
  missing: available
calibration: {replications: 0}
