# Two groups of n each, whose means differ by d standard deviations. The observation is the t statistic.
# How large must n be for a power of 80%?
name: Two-sample t test
let: {n: 30, d: 0.5}
h0: t(2 * n - 2)
h1: t(2 * n - 2, nc=d * sqrt(n / 2))
alpha: 5%
beta: 20%
tail: two
rule: significance
