# Five correlated factors, with reverse keys and a residual covariance.
# Data: IPIP items (Goldberg, 1999), collected by the SAPA project (Revelle, Wilt & Rosenthal, 2010).
title: The Big Five across gender

data:
  path: data/bfi.csv

groups:
  column: gender
  labels: {1: Male, 2: Female}
  reference: Male

scale:
  factors:
    Agreeableness: [A1, A2, A3, A4, A5]
    Conscientiousness: [C1, C2, C3, C4, C5]
    Extraversion: [E1, E2, E3, E4, E5]
    Neuroticism: [N1, N2, N3, N4, N5]
    Openness: [O1, O2, O3, O4, O5]
  reverse: [A1, C4, C5, E1, E2, O2, O5]
  residual_covariances: [[N1, N2]]    # "Get angry easily" and "Get irritated easily" say nearly the same

calibration:
  replications: 200                   # 25 items are slow to simulate; raise it for a final report
  methods: [ccfa, grm]                # the one that decides, and one to compare it with
