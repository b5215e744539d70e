# An online shop screens orders for stolen cards. No one sign is proof: honest buyers also use PO boxes,
# open new accounts and buy dear things. Each feature adds its log likelihood ratio to one score.
name: Card fraud
features:
  po_box:
    h0: bernoulli(0.02)
    h1: bernoulli(0.3)
  account_days:
    h0: exponential(mean=700)
    h1: exponential(mean=40)
  price:
    h0: lognormal(3.5, 0.9)
    h1: lognormal(5, 0.7)
  copies:
    h0: geometric(0.85)
    h1: geometric(0.4)
priors: {h1: 0.002}
costs: {false_alarm: 5, miss: 200}
alpha: 0.001
