"""The reports of `sweep`, `roc`, `solve` and `size`, which vary a number."""
