title: Study and passing an exam
description: >
  A logistic regression of passing an exam on hours of study, for 150 students. The data are simulated, and each
  hour truly adds 0.25 to the log odds.
data: data/exam.csv
columns:
  hours: {label: Time spent studying, unit: hours}
  passed: {label: Passed the exam}
model: |
  passed ~ Bernoulli(p)
  logit(p) = b0 + b1 * center(hours)
priors:
  b0: Normal(0, 1.5)
  b1: Normal(0, slope_sd)
constants:
  slope_sd: 0.5
questions:
  Chance of passing after 15 hours: p(hours=15)
  Study helps: P(b1 > 0)
  Odds ratio for one more hour: exp(b1)
sensitivity:
  slope:
    slope_sd: [0.1, 2]
  heavy tails:
    b0: StudentT(3, 0, 2.5)
    b1: StudentT(3, 0, 0.5)
