data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int group;
  array[N] int y;
}
parameters {
  real b0;
  vector[K] b;
  real<lower=0> tau;
  vector[max(group)] u_raw;
}
transformed parameters {
  vector[max(group)] u = tau * u_raw;
}
model {
  b0 ~ normal(0, 2.5);
  b ~ normal(0, 1);
  tau ~ normal(0, 1);
  u_raw ~ std_normal();
  y ~ bernoulli_logit_glm(X, (b0 + u)[group], b);
}
