title: Mean height
description: >
  The mean and spread of adult height, from 40 people. The data are simulated, with a true mean of 171 cm and a
  standard deviation of 8 cm.
data: data/adults.csv
columns:
  height: {label: Height, unit: cm}
model: |
  height ~ Normal(mu, sigma)
priors:
  mu: Normal(between=[150, 190])
  sigma: HalfNormal(15)
questions:
  The mean is over 170 cm: P(mu > 170)
  The next person is over 185 cm: P(height() > 185)
sensitivity:
  vague:
    mu: Normal(170, 100)
    sigma: Uniform(0, 100)
  confident and wrong:
    mu: Normal(160, 2)
