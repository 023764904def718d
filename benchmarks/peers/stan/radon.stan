data {
  int N;
  array[N] int group;
  vector[N] ground_floor;
  vector[N] uranium;
  vector[N] y;
  real slope_sd;
  real spread;
}
transformed data {
  int J = max(group);
  matrix[N, 1] X = to_matrix(ground_floor);
  vector[J] group_uranium;
  group_uranium[group] = uranium;
}
parameters {
  real b0;
  real b_uranium;
  real b_floor;
  real<lower=0> sigma;
  real<lower=0> tau;
  vector[J] a_raw;
}
transformed parameters {
  vector[J] a = b0 + b_uranium * group_uranium + tau * a_raw;
}
model {
  [b0, b_uranium, b_floor] ~ normal(0, slope_sd);
  sigma ~ normal(0, 2);
  tau ~ normal(0, spread);
  a_raw ~ std_normal();
  y ~ normal_id_glm(X, a[group], [b_floor]', sigma);
}
