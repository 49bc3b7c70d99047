# How many people per group does it take to find this DIF with 80% power?
#   mireport simulate planning.yaml
title: Group size for finding DIF in two of ten items
replications: 500
power: 0.8
grid:
  items: 10
  categories: 5
  loadings: [[0.8, 0.7, 0.6, 0.7, 0.6]]     # one pattern, repeated along the scale
  latent_mean: 0.3                          # the groups really differ
  group_sizes: [100, 200, 400, 800]
  threshold_dif:
    share: [0, 0.2]                         # 0 adds the same study without DIF, for its false positives
    direction: higher
    size: 0.25
analysis:
  methods: [ccfa]                           # the one that decides
  baselines: anchored
