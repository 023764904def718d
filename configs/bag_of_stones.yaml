title: A bag of stones
description: >
  A bag holds ten stones, each black or white. In this made-up experiment a stone is drawn, noted and put back,
  eight times over. How many of the ten are black?
data:
  drew_black: [1, 0, 1, 1, 1, 0, 1, 1]
columns:
  drew_black: {label: The stone drawn was black}
model: |
  drew_black ~ Bernoulli(black / stones)
priors:
  black: DiscreteUniform(0, stones)
constants:
  stones: 10
questions:
  Most stones are black: P(black > stones / 2)
  Black stones in the bag: black
  Chance that the next is black: black / stones
sensitivity:
  filled by coin tosses:
    black: Binomial(stones, 0.5)
