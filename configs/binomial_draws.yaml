title: Binomial draws
description: >
  Six trays of seeds were sown, and the seedlings counted. What share of such seeds sprout?
  The data are simulated, with a true share of 0.65.
data: data/seeds.csv
columns:
  sown: {label: Seeds sown, unit: seeds}
  sprouted: {label: Seeds that sprouted, unit: seeds}
model: |
  sprouted ~ Binomial(sown, p)
priors:
  p: Beta(2, 2)
questions:
  More than half sprout: P(p > 0.5)
  At least 15 of the next 20 sprout: P(sprouted(sown=20) >= 15)
sensitivity:
  flat:
    p: Beta(1, 1)
  the packet says 80%:
    p: Beta(mean=0.8, n=20)
hypotheses:
  Half sprout:
    p: 0.5
