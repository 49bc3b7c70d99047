title: Energy and tension on two occasions
data:
  path: data.csv
time: {waves: {Before: "{item}_t1", Later: "{item}_t2"}}
scale:
  factors:
    Energy: [active, energetic, lively, wide_awake]
    Tension: [tense, nervous, clutched_up]
  residual_covariances: [[active, energetic]]
anchors: [active, lively, tense]
analysis:
  methods: [ccfa, ccfa-wu, linear]
  baselines: [anchored, constrained]
  missing: available
calibration: {replications: 0}
