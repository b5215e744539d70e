"""Delimited text as bytes, a whole column at a time."""
