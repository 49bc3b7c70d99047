# Not in D'Urso et al. (2022): the short scales of their Study 1, in groups whose latent means differ.
# It shows when the plain test of ordinal logistic regression is inflated.
title: Ordinal logistic regression when the groups' means differ
replications: 500
grid:
  items: 5
  categories: 3
  item_offsets: [0, 0.5, -0.5, -0.5, 0.5]
  group_sizes: [250, 1000]
  loadings:
    assumed: [0.7, 0.6, 0.5, 0.7, 0.6]
  latent_mean: [0, 0.5, 1]
analysis:
  methods: [ccfa, lor]
  baselines: constrained
