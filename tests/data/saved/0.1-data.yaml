# The rule neyman-pearson, saved by hyptool 0.1.0. It alarmed on 27 of 1,879 H0
# rows, and missed 42 of 121 H1 rows. Guarantee for neyman-pearson: with 95%
# confidence, the true false-alarm rate is at most 2%. This holds for any
# distribution of scores, if the H0 rows are independent, are like those to
# come, and were not used to train the score.
name: Fraud scores
data:
  score: score
  label: is_fraud
  h1: 1
costs:
  false_alarm: 1
  miss: 20
alpha: 2%
rule: given
reject: score > 0.465
confidence: 0.95
