"""`compare`: from rows, a matrix or counts to the comparisons of each treatment with the control."""
