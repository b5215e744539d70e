# A sensor reads about 0 in clean air and about 8 in smoke, with noise of 3 either way.
# Smoke is rare, but missing it is far worse than a false alarm. Where should the threshold be?
name: Smoke detector
h0: {dist: normal, mean: 0, sd: 3}
h1: normal(mean=8, sd=3)
samples: 1
priors: {h0: 0.95, h1: 0.05}
costs: {false_alarm: 1, miss: 50}
