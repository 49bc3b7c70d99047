# A lab's profile. A study takes it up with `extends: lab.yaml`, and its report lists where it departs from it.

criteria:
  alpha: 0.05
  rule: chisq
  correction: holm
  rmsea: 0.08
  cfi: 0.95
  delta_rmsea: 0.01    # or one per hypothesis, as {loadings: 0.015, thresholds: 0.01}
  delta_cfi: -0.01

analysis:
  missing: available

calibration:
  replications: 500

report:
  lab: Example Measurement Lab
  formats: [html, pdf, docx]
  paper: a4
  colors: {primary: "#14532d", accent: "#b45309"}
  # logo: logo.png         # paths are relative to this file
  # templates: templates
