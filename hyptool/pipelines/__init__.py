"""Rows and specs through the mathematics. The public functions and the commands both use these."""
