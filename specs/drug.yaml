# Untreated people weigh 190 pounds on average, with an sd of 24.
# How low must the mean of 64 treated people be before we credit the drug?
name: Weight-loss drug
h0: normal(mean=190, sd=24)
samples: 64
alpha: 0.01
tail: left
