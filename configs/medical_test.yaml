title: A positive medical test
description: >
  One person in a hundred has a disease. A test finds 90% of those who have it, and wrongly flags 5% of those
  who do not. An imaginary patient tests positive: how likely is it that they are ill?
data: {positive: 1}
columns:
  positive: {label: Tested positive}
model: |
  positive ~ Bernoulli(where(ill == 1, hit_rate, false_alarm_rate))
priors:
  ill: Bernoulli(prevalence)
constants:
  prevalence: 0.01
  hit_rate: 0.9
  false_alarm_rate: 0.05
questions:
  The patient is ill: P(ill == 1)
sensitivity:
  base rate:
    prevalence: [0.001, 0.1]
  better test:
    false_alarm_rate: 0.01
