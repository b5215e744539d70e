"""The model of one variable: a single observation, or the sum or mean of many."""
