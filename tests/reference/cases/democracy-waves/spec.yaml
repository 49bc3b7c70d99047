title: Political democracy in 1960 and 1965
data:
  path: data.csv
time: {waves: {Early: "{item}_1960", Late: "{item}_1965"}}
scale:
  factors:
    Democracy: [press, opposition, elections, legislature]
  type: continuous
anchors: [press, legislature]
analysis:
  methods: [linear]
  baselines: [anchored, constrained]
  missing: available
calibration: {replications: 0}
