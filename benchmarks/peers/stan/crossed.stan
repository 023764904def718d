data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int group;
  array[N] int item;
  vector[N] y;
}
parameters {
  real b0;
  vector[K] b;
  real<lower=0> sigma;
  real<lower=0> tau;
  real<lower=0> tau_item;
  vector[max(group)] u_raw;
  vector[max(item)] v_raw;
}
transformed parameters {
  vector[max(group)] u = tau * u_raw;
  vector[max(item)] v = tau_item * v_raw;
}
model {
  b0 ~ normal(0, 2.5);
  b ~ normal(0, 1);
  sigma ~ normal(0, 2);
  tau ~ normal(0, 1);
  tau_item ~ normal(0, 1);
  u_raw ~ std_normal();
  v_raw ~ std_normal();
  y ~ normal_id_glm(X, (b0 + u)[group] + v[item], b, sigma);
}
