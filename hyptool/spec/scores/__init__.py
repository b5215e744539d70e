"""The scores of a `data` spec, read from a file or from arrays and sorted into H0 and H1."""
