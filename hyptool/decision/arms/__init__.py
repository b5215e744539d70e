"""The plan of an experiment with two arms: the true size and power of the test that `compare` runs."""
