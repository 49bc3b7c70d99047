# Do women report more compassion than men, or do the items only work differently for them?
# Data: the Compassion scale of the SAPA Personality Inventory (Condon, 2018), with IPIP items (Goldberg, 1999).
title: Compassion in men and women

data:
  path: data/compassion.csv       # relative to this file

groups:
  column: sex
  labels: {1: Men, 2: Women}      # optional
  reference: Men                  # optional; by default the largest group

scale:
  factors:
    Compassion: [sensitive, concerned, sympathize, worse_off, others_first]
  wording:                        # optional; shown in the report
    sensitive: Am sensitive to the needs of others
    concerned: Am concerned about others
    sympathize: Sympathize with others' feelings
    worse_off: Feel sympathy for those who are worse off than myself
    others_first: Think of others first
