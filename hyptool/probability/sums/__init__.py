"""The law of a sum of independent terms, with both tails accurate in relative terms.

From the bottom up:

- A `Term` is a function of one observation, held as `points`: atoms, and a `mesh` of quadrature panels.
- A `Focus` puts `caps` on the terms and moves their sum to one threshold by `tilting`.
- A `Window` gives the tails there. It enumerates `atoms`, and inverts the transform of the rest on a `grid`.
- A `Search` finds a window that is accurate enough. Where none is, a `Zoom`, the `cores` around its
  singularities, a `Cliff` or a `Direct` integral takes a closer look.
- A `Total` keeps all these, and opens more as it is asked about other thresholds.

`ratios` makes the terms of a summed log L, and `pooled` makes a `Distribution` of a sum or mean.
"""
