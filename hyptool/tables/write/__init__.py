"""Writes rows with their results."""
