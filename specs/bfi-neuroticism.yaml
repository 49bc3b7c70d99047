# Do five Neuroticism items mean the same to men and women?
# Data: IPIP items (Goldberg, 1999), collected by the SAPA project (Revelle, Wilt & Rosenthal, 2010).
title: Neuroticism across gender

data:
  path: data/bfi.csv              # relative to this file

groups:
  column: gender
  labels: {1: Male, 2: Female}    # optional
  reference: Male                 # optional; by default the largest group

scale:
  factors:
    Neuroticism: [N1, N2, N3, N4, N5]
  wording:                        # optional; shown in the report
    N1: Get angry easily
    N2: Get irritated easily
    N3: Have frequent mood swings
    N4: Often feel blue
    N5: Panic easily

# How to name the items that are taken to be unbiased. Real anchors come from theory or earlier studies; these do not.
# Without this line they are chosen from the data, which for these five items cannot tell which are biased.
anchors: [N2, N3]
