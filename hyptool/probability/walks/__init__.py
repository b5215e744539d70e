"""Random walks between two barriers: the run lengths of control charts, and the errors of the SPRT.

docs/walks.md explains the method. Everything takes a single problem, not a batch. Import from the files.

1. Make the law of one step (`step_laws`). It does not depend on a limit, so keep it for many calls.

       log_ratio_step([Pair(h0, h1, samples), ...], truth)   log L; truth is 0, 1, or a list of laws
       mirrored_log_ratio_step(Pair(h0, h1, samples), truth) for H1's mirror image about H0's mean
       linear_step(law, origin, sign)                        sign * (x - origin), such as x - k
       quadratic_step(form)                                  a `QuadraticForm`: log L of two mvnormals

2. Ask a `ChartSolver`: `CusumSolver()`, `ShiryaevRobertsSolver()` or `EwmaSolver(weight, sd, two_sided)`.

       solver.lowest_limit(before, run_length)         the limit
       solver.figures(limit, before, after, horizon)   run_length, delay, steady_delay, p_fa, relative_error
       solver.run_length(limit, step)                  value, relative_error; under any true law
       best_weight(sd, two_sided, before, after, run_length=... or limit=...)    for an EWMA

   `before` and `after` are the step's laws before and after the change. A two-sided CUSUM takes
   `TwoSided(step, mirror_image)` in place of each. An EWMA's step is x - H0's mean, or minus that.

3. Or ask for the SPRT (`sprt`).

       sprt_figures(step, lower, upper, max_samples)   p_upper, p_lower, expected_samples, relative_error

Inside, a rule is a `walk`. `grids` chooses how `discretise` turns it into a `chain` on finitely many states,
and `refinement` compares the answers on ever finer grids.

A statistic within `step.tie` of a limit has reached it. Code that runs a rule on data should agree.
A run length is infinite if no alarm is possible. What cannot be computed to 2 digits raises HyptoolError.
"""
