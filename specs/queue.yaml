# A model has scored 1,500 past orders (simulated here). A fraud that is approved loses its amount,
# a review costs 3, and blocking an honest order costs 15. Which scores should get which?
# For the file: hyptool example orders.csv > orders.csv
name: Review queue
data: {file: orders.csv, score: score, label: is_fraud}
rate: 2000/day
actions:
  approve: {h1: amount}
  review: {h0: 3, h1: 3}
  block: {h0: 15}
rule: min-cost
