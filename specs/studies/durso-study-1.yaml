# Study 1 of D'Urso, De Roover, Vermunt and Tijmstra (2022), Behavior Research Methods, 54: 8 invariant conditions.
# The loadings are assumed: the paper's text calls them medium to high, and its Table 1 was not at hand.
title: D'Urso et al. (2022), Study 1, invariance
replications: 500
grid:
  items: [5, 25]
  categories: [3, 5]                      # cut at the tertiles or quintiles of item 1
  item_offsets: [0, 0.5, -0.5, -0.5, 0.5]
  group_sizes: [250, 1000]
  loadings:
    assumed: [0.7, 0.6, 0.5, 0.7, 0.6]
analysis:
  methods: [ccfa, grm, lor]
  baselines: constrained
