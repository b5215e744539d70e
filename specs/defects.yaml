# Every part is inspected: 1 is a defect and 0 is not. Notice when 1% of defects becomes 3%, with a false
# alarm every 5,000 parts at most, on average.
name: Defect rate
h0: bernoulli(0.01)
h1: bernoulli(0.03)
rule: cusum
run_length: 5000
