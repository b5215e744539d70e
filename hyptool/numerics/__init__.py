"""Arithmetic that knows no statistics: exact numbers, logs, roots and special functions."""
