"""The law of a sum of independent terms, with both tails accurate in relative terms.

A `Term` is a function of one observation, held as atoms and quadrature panels. A `Window` tilts the
terms towards one threshold; there it enumerates atoms and inverts the transform of the rest. `Total`
keeps windows and opens more as it is asked about other thresholds.
"""
