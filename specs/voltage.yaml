# A circuit should give 130 V with a spread of 2.1 V, and nothing else is known of it.
# Chebyshev's inequality gives limits for the mean of 40 readings that hold for any distribution.
name: Circuit voltage
h0: {dist: moments, mean: 130, sd: 2.1}
samples: 40
alpha: 0.02
tail: two
