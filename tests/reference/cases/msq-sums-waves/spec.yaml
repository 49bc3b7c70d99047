title: Four sums of six adjectives on three occasions
data:
  path: data.csv
time: {column: wave, id: person}
scale:
  factors:
    Activation: [vigour, alertness, interest, cheer]
  type: continuous
anchors: [vigour, interest]
analysis:
  methods: [linear]
  baselines: [anchored, constrained]
  missing: available
calibration: {replications: 0}
