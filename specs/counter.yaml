# A Geiger counter clicks 3 times a minute on background, and 9 times near a source.
# No whole number of clicks gives exactly 1% false alarms, so the best rule flips a coin at one count.
name: Radiation counter
h0: poisson(rate=3)
h1: poisson(rate=9)
alpha: 0.01
rule: neyman-pearson
