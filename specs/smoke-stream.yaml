# The smoke detector reads ten times a second, for years. Which chart notices a fire soonest, if a false
# alarm may come once a year?
name: Smoke detector, as a stream
h0: normal(0, 3)
h1: normal(8, 3)
rate: 10/s
alpha: 1/year
tail: right
rule: [cusum, shiryaev-roberts, ewma, shewhart]
