"""Distributions, regions, likelihood ratios and sums of variables."""
