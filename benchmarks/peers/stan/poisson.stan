data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int y;
}
parameters {
  real b0;
  vector[K] b;
}
model {
  b0 ~ normal(0, 2.5);
  b ~ normal(0, 1);
  y ~ poisson_log_glm(X, b0, b);
}
