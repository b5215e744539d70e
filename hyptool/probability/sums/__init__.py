"""The distribution of a sum S of independent terms, with both tails accurate in relative terms.

docs/sums.md explains the method. In the order in which it runs:

1. `term`: each term is a function of one observation, held as atoms and quadrature panels.
2. `outline`: the range of S and Chernoff bounds on its tails, which need no inversion.
3. `truncation`, `tilted_sum`: the terms are truncated, and tilted so that S is centred near a threshold.
4. `inversion`: the tails there, by enumerating atoms and by Fourier inversion of the rest.
5. `inversion_search`: the choice of truncation, tilt and grid size for one threshold.
6. `fallbacks`: the ordered list of methods that are tried until one is accurate enough.
7. `sum_distribution`: the entry point, which keeps each result for later thresholds.

`llr_terms` makes the terms of a summed log L, and `convolved_law` makes a `Distribution` of a sum or mean.
"""
