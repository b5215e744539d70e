"""Splits, parses and formats delimited text as NumPy arrays of bytes, a whole column at a time."""
