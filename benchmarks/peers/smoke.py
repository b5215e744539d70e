"""The smoke detector's three thresholds and their errors, by hand with SciPy."""

import math

from scipy import stats

clean, smoky = stats.norm(0, 3), stats.norm(8, 3)
for odds in (1, 0.95 / 0.05, 0.95 / (0.05 * 50)):
    threshold = (0 + 8) / 2 + 3**2 / 8 * math.log(odds)
    print(threshold, clean.sf(threshold), smoky.cdf(threshold))
