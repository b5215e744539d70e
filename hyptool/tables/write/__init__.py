"""Writes a table's rows with columns of results appended: as delimited text, JSON Lines or Parquet."""
