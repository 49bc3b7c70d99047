title: Four sums of six adjectives in three sets of studies
data: {path: data.csv}
groups: {column: arm, reference: Flat}
time: {column: wave, id: person, order: [Before, Later]}
scale:
  factors: {Activation: [vigour, alertness, interest, cheer]}
  type: continuous
anchors: [vigour, interest]
analysis: {methods: [linear], primary: linear, baselines: [anchored]}
calibration: {replications: 0}
