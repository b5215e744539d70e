# A sample's count, less that of a blank. Both are Poisson, and large enough to be taken as normal.
# The detection limit (Currie, 1968) is the net signal that is found 95% of the time.
name: Detection limit
let: {blank: 100, signal: 30}
h0: normal(0, var=2 * blank)
h1: normal(signal, var=2 * blank + signal)
alpha: 5%
beta: 5%
tail: right
rule: significance
