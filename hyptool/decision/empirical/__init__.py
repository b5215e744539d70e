"""The model of a `data` spec, where nothing is known but a sample of scores."""
