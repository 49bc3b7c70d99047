# Do five calmness items measure the same thing on three occasions?
# Data: state anxiety items from the FILM, FLAT and VALE studies of William Revelle's Personality, Motivation and
# Cognition laboratory at Northwestern University (`sai` in the R package psychTools, GPL version 2 or later).
title: Calmness on three occasions
data:
  path: data/calmness-waves.csv
# One row per person and wave. For one row per person, name each wave's columns instead:
# time: {waves: {Before: "{item}_t1", After: "{item}_t2"}}
time:
  column: wave
  id: person
scale:
  factors:
    Calmness: [calm, secure, at_ease, comfortable, relaxed]
