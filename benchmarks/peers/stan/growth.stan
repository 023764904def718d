data {
  int N;
  vector[N] age;
  vector[N] y;
}
parameters {
  real top;
  real gap;
  real<lower=0> rate;
  real<lower=0> sigma;
}
model {
  top ~ normal(3, 1);
  gap ~ normal(1, 1);
  rate ~ lognormal(-2, 1);
  sigma ~ normal(0, 1);
  y ~ normal(top - gap * exp(-rate * age), sigma);
}
