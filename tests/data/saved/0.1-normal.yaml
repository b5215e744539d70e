# The rule min-cost, saved by hyptool 0.1.0. P_FA 0.1659, P_Miss 0.04493
# (exact).
name: Smoke detector
h0:
  dist: normal
  mean: 0
  sd: 3
h1: normal(mean=8, sd=3)
samples: 1
priors:
  h0: 0.95
  h1: 0.05
costs:
  false_alarm: 1
  miss: 50
rule: given
reject: x > 2.911467970455581
