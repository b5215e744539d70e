# Inspect 80 parts from a lot of 1,000. A good lot has 10 defective parts, and a bad one 60.
# P_FA is the producer's risk and P_Miss the consumer's. Is the plan in use, "3 or more", the cheapest?
name: Acceptance sampling
h0: hypergeometric(population=1000, successes=10, draws=80)
h1: hypergeometric(population=1000, successes=60, draws=80)
priors: {h1: 0.1}
costs: {false_alarm: 400, miss: 15000}
reject: x >= 3
rule: [given, min-cost]
