# The rule significance, saved by hyptool 0.1.0. P_FA 0.03351 (exact).
h0: poisson(1)
samples: 3
alpha: 0.05
tail: right
rule: given
reject: sum >= 7
