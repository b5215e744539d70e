"""Rows in and out, for every command."""
