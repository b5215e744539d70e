"""The search for the smallest sample that is enough."""
