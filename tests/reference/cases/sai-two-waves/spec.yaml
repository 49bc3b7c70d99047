title: Calmness on two occasions
data:
  path: data.csv
time: {waves: {Before: "{item}_t1", Later: "{item}_t2"}}
scale:
  factors:
    Calmness: [calm, secure, at_ease, comfortable, relaxed]
anchors: [calm, at_ease]
analysis:
  methods: [ccfa, ccfa-wu, linear]
  baselines: [anchored, constrained]
  missing: available
calibration: {replications: 0}
