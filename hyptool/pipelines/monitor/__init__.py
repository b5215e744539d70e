"""`monitor`: rows fed, in order, to a rule for streams."""
