"""`simulate` and `sample`: random observations, and a design's figures checked on them."""
