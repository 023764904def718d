title: An A/B test of a donate button
description: >
  A charity showed each visitor either its old donate button or a new one. Is the new one worth what it costs to
  switch? The data are simulated, with true rates of 3.0% and 3.8%.
data: data/donations.csv
columns:
  button: {levels: [old, new], label: Button}
  visitors: {label: Visitors, unit: people}
  gifts: {label: Visitors who gave, unit: people}
model: |
  gifts ~ Binomial(visitors, rate[button])
priors:
  rate[button]: Beta(mean=0.03, n=prior_visitors)
constants:
  prior_visitors: 100
  yearly_visitors: 100000
  mean_gift: 25
  cost_of_switching: 5000
questions:
  The new button is better: P(rate[new] > rate[old])
  Extra gifts per 1,000 visitors: 1000 * (rate[new] - rate[old])
decisions:
  Keep the old button: yearly_visitors * mean_gift * rate[old]
  Switch to the new one: yearly_visitors * mean_gift * rate[new] - cost_of_switching
sensitivity:
  weight of the prior:
    prior_visitors: [40, 2000]
