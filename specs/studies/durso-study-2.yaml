# Study 2 of D'Urso, De Roover, Vermunt and Tijmstra (2022), Behavior Research Methods, 54: the 144 conditions that
# cross Study 1's eight with three patterns of DIF in loadings, three in thresholds, and two sizes.
# Assumed: the loadings, that the last items have the DIF of both kinds, and that aligned thresholds are higher.
title: D'Urso et al. (2022), Study 2, non-invariance
replications: 500
grid:
  - &small
    items: [5, 25]
    categories: [3, 5]
    item_offsets: [0, 0.5, -0.5, -0.5, 0.5]
    group_sizes: [250, 1000]
    loadings:
      assumed: [0.7, 0.6, 0.5, 0.7, 0.6]
    loading_dif:
      - {share: [0.2, 0.4], direction: higher, size: 0.1}
      - {share: 0.4, direction: mixed, size: 0.1}
    threshold_dif:
      - {share: [0.2, 0.4], direction: higher, size: 0.25}
      - {share: 0.4, direction: mixed, size: 0.25}
  - <<: *small
    loading_dif:
      - {share: [0.2, 0.4], direction: higher, size: 0.2}
      - {share: 0.4, direction: mixed, size: 0.2}
    threshold_dif:
      - {share: [0.2, 0.4], direction: higher, size: 0.5}
      - {share: 0.4, direction: mixed, size: 0.5}
analysis:
  methods: [ccfa, grm, lor]
  baselines: constrained
