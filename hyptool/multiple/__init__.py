"""Corrections for multiple testing."""
