title: Baby height
description: >
  How fast do small children grow? A straight line through the heights of 40 children, with priors that keep its
  intercept and slope positive. The data are simulated, with a true growth of 10.5 cm a year.
data: data/babies.csv
columns:
  age: {label: Age, unit: years}
  height: {label: Height, unit: cm}
model: |
  height ~ Normal(mu, sigma)
  mu = b0 + b1 * age
priors:
  b0: Gamma(mean=55, sd=10)
  b1: LogNormal(between=[5, 20])
  sigma: HalfNormal(spread)
constants:
  spread: 10
questions:
  Grows over 10 cm a year: P(b1 > 10)
  Mean height at three: mu(age=3)
  A three-year-old is under 85 cm: P(height(age=3) < 85)
sensitivity:
  vague:
    b0: Uniform(0, 100)
    b1: Uniform(0, 100)
  noise:
    spread: [2, 50]
hypotheses:
  Ten a year:
    b1: 10
