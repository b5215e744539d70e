# The envelope of noise alone is Rayleigh; with an echo in it, Rice.
# The receiver decides a million times a second, and may raise one false alarm an hour.
name: Radar detector
h0: rayleigh(sigma=1)
h1: rice(nu=8, sigma=1)
rate: 1e6/s
alpha: 1/hour
rule: neyman-pearson
