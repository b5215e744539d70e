"""`sweep`, `roc`, `solve` and `size`: one spec at many values of its numbers."""
