"""Tests that survive repeated looks."""
