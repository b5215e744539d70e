# A model has scored 2,000 past orders (simulated here), and we know which were fraud.
# Above which score should an order be held, if at most 2% of honest ones may be?
# For the file: hyptool example scores.csv > scores.csv
name: Fraud scores
data: {file: scores.csv, score: score, label: is_fraud, h1: 1}
alpha: 2%
confidence: 0.95
costs: {false_alarm: 1, miss: 20}
rule: [min-cost, neyman-pearson]
