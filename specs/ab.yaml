# 19% of players come back after a week. Would an experiment notice if a change made that 18%?
# Try size, then sample, monitor and compare.
name: A/B test of retention
arms:
  control: bernoulli(0.19)
  treatment: bernoulli(0.18)
samples: 24000  # in the control; with no ratio, the treatment has as many
alpha: 5%
beta: 20%
