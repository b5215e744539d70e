"""The search of `solve`: the value nearest to a start at which a figure meets its target."""
