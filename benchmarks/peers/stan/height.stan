data {
  int N;
  vector[N] age;
  vector[N] y;
  real slope_sd;
  real spread;
}
transformed data {
  matrix[N, 1] X = to_matrix(age);
}
parameters {
  real<lower=0> b0;
  real<lower=0> b1;
  real<lower=0> sigma;
}
model {
  b0 ~ gamma(22, 0.5);
  b1 ~ lognormal(2.3, slope_sd);
  sigma ~ normal(0, spread);
  y ~ normal_id_glm(X, b0, [b1]', sigma);
}
