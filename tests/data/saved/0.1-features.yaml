# The rule ml, saved by hyptool 0.1.0. P_FA 0.3378, P_Miss 0.2977 (exact).
features:
  box:
    h0: bernoulli(0.2)
    h1: bernoulli(0.4)
  copies:
    h0: poisson(1)
    h1: poisson(2)
priors:
  h1: 0.3
rule: given
reject: llr > 0
