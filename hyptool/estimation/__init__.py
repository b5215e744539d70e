"""Estimates of a proportion and of a mean."""
