# One scale under two groupings, by the standards of a lab's profile.
# Data: IPIP items (Goldberg, 1999), collected by the SAPA project (Revelle, Wilt & Rosenthal, 2010).
title: Extraversion across gender and education
extends: lab.yaml

data:
  path: data/bfi.csv

groups:
  - column: gender
    labels: {1: Male, 2: Female}
  - column: education
    labels: {1: In high school, 2: High school, 3: Some college, 4: College, 5: Graduate degree}

scale:
  factors:
    Extraversion: [E1, E2, E3, E4, E5]
  reverse: [E1, E2]
  wording:
    E1: Don't talk a lot
    E2: Find it difficult to approach others
    E3: Know how to captivate people
    E4: Make friends easily
    E5: Take charge

criteria:
  alpha: 0.01    # the lab's is .05, and the report lists the departure
