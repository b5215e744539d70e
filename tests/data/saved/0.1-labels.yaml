# The rule ml, saved by hyptool 0.1.0. P_FA 0.1, P_Miss 0.3 (exact).
h0:
  dist: table
  pmf:
    green: 0.6
    no: 0.3
    "dark \x20red": 0.1
h1:
  dist: table
  pmf:
    green: 0.1
    no: 0.2
    "dark \x20red": 0.7
rule: given
reject:
- "dark \x20red"
