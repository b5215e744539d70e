"""Each module here holds a list `JOBS`."""
