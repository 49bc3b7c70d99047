# The 30 conditions of Koziol and Bovaird (2018), Educational and Psychological Measurement, 78(2).
# They drew 10,000 samples of each, and discarded those with an unused category; here such a category is merged.
title: Koziol and Bovaird (2018), models and estimators
replications: 10000
grid:
  - &invariant
    items: 10
    group_sizes: [200, 500]
    loadings: [0.5, 0.7, 0.9]
    thresholds:
      normal: [-1.645, -0.643, 0.643, 1.645]
      censored: [-0.842, 0.050, 0.995, 1.960]
      l-shaped: [0.000, 0.527, 0.845, 1.290]
  - <<: *invariant
    loadings: 0.7
    loading_dif: {share: 0.2, direction: [lower, higher], size: 0.2}   # two items load .5 or .9
analysis:
  methods: [linear, tobit, grm-logit, ccfa]   # their LFM, TFM, CFM by ML and CFM by WLSMV
  graded_mlr: true
  censoring: floor
  baselines: []
