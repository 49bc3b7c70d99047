# Can ten studies be compared on energetic arousal? From five groups on, the report also aligns the groups' means.
# Data: the Motivational State Questionnaire on its first occasion, in the studies with at least 100 people of William
# Revelle's Personality, Motivation and Cognition laboratory at Northwestern University (`msqR` in the R package
# psychTools, GPL version 2 or later).
title: Energetic arousal across ten studies
data:
  path: data/energy-studies.csv
groups:
  column: study
scale:
  factors:
    Energy: [active, energetic, lively, wakeful, wide_awake, alert]
  # Near synonyms share more than the factor.
  residual_covariances: [[wakeful, wide_awake]]
