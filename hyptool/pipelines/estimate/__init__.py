"""`estimate`: what the estimates of a proportion and of a mean are given."""
