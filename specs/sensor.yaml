# A smoke sensor also responds to steam. Each reading is ignored, checked by a person, or raises the alarm.
name: Three states of a sensor
hypotheses:
  clear: normal(0, 3)
  steam: normal(4, 3)
  smoke: normal(8, 3)
priors: {clear: 0.85, steam: 0.1, smoke: 0.05}
actions:
  ignore: {smoke: 50}
  check: {clear: 0.2, steam: 0.2, smoke: 2}
  alarm: {clear: 1, steam: 1}
rate: 24/day
rule: min-cost
