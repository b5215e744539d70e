"""Choices among many hypotheses or many actions: each observation gets the choice of least expected cost."""
