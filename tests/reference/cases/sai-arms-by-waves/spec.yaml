title: Calmness in two sets of studies on two occasions
data: {path: data.csv}
groups: {column: arm, reference: Films}
time: {column: wave, id: person, order: [Before, Later]}
scale:
  factors: {Calmness: [calm, secure, at_ease, comfortable, relaxed]}
anchors: [calm, at_ease]
analysis: {methods: [ccfa, ccfa-wu, linear], primary: ccfa, baselines: [anchored]}
calibration: {replications: 0}
