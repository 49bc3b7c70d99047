# Continuous test scores, which get the linear factor model.
# Data: Holzinger & Swineford (1939).
title: Three abilities across two schools

data:
  path: data/holzinger.csv

groups:
  column: school
  reference: Pasteur

scale:
  factors:
    Visual: [x1, x2, x3]
    Textual: [x4, x5, x6]
    Speed: [x7, x8, x9]
  wording:
    x1: Visual perception
    x2: Cubes
    x3: Lozenges
    x4: Paragraph comprehension
    x5: Sentence completion
    x6: Word meaning
    x7: Speeded addition
    x8: Speeded counting of dots
    x9: Speeded discrimination of straight and curved capitals
