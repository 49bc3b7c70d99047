title: Calmness on three occasions
data:
  path: data.csv
time: {column: wave, id: person}
scale:
  factors:
    Calmness: [calm, tense, at_ease, relaxed]
  reverse: [tense]
anchors: [calm, relaxed]
analysis:
  methods: [ccfa, ccfa-wu, linear]
  baselines: [anchored, constrained]
  missing: available
calibration: {replications: 0}
