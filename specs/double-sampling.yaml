# Inspect 50 parts from a lot of 1,000, and 50 more only if the first leave a doubt.
# A good lot has 10 defective parts, and a bad one 60. P_FA is the producer's risk and P_Miss the consumer's.
name: Double sampling plan
h0: hypergeometric(population=1000, successes=10, draws=1)
h1: hypergeometric(population=1000, successes=60, draws=1)
rule: staged
stages:
  - {samples: 50, accept: 0, reject: 3}
  - {samples: 50, accept: 3, reject: 4}
