"""The public functions: one module for each, joining readers to the mathematics."""
