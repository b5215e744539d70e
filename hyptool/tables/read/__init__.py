"""Reads tables: text, JSON Lines, Parquet, spreadsheets and arrays."""
