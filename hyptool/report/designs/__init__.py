"""The reports of `design`, with a file for each kind of design."""
