"""Tests and intervals that compare a treatment with a control. Every array has an entry per comparison."""
