# One echo of a faint target is lost in the noise, so the radar integrates 16 pulses before it decides.
# The envelope is Rayleigh without a target and Rice with one. No formula gives the law of their summed
# log L, and a false-alarm rate of 1e-9 is beyond simulation.
name: Radar with pulse integration
h0: rayleigh(sigma=1)
h1: rice(nu=2.2, sigma=1)
samples: 16
alpha: 1e-9
rule: neyman-pearson
