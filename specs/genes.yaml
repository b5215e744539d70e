# Each gene gets a z score: normal(0, 1) if the treatment leaves it alone, and about 3.5 up or down
# if it responds. Among thousands of genes, a test at 0.05 finds hundreds that did nothing.
name: Gene screen
h0: normal(0, 1)
h1:
  dist: mixture
  of:
    - normal(-3.5, 1)
    - normal(3.5, 1)
  weights: [1/2, 1/2]
priors: {h1: 0.05}
alpha: 0.05
tail: two
rule: significance
