data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  real b0;
  vector[K] b;
  real<lower=0> sigma;
}
model {
  b0 ~ normal(0, 2.5);
  b ~ normal(0, 1);
  sigma ~ normal(0, 2);
  y ~ normal_id_glm(X, b0, b, sigma);
}
