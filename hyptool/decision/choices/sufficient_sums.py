"""Samples whose sufficient statistic is not their sum, but the sum of a function of each observation."""

from collections.abc import Sequence
from fractions import Fraction

from hyptool.numerics.exact import Exact, ln
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.gamma import Gamma
from hyptool.probability.families.lognormal import Lognormal
from hyptool.probability.families.normal import Normal
from hyptool.probability.families.weibull import Weibull

LARGEST_LOG_RATE = 200  # of a term, against that under the first law; the gamma laws then fit in doubles


def laws_of_sufficient_sum(laws: Sequence[Distribution], samples: Exact) -> Sequence[Distribution]:
    """Return that sum's law under each hypothesis, up to a factor, or nothing if they have no closed form.

    - Normals with one mean: the sum of (x - mean)^2 is gamma.
    - Lognormals: their logs are normal, and with one sigma so is the mean of the logs.
    - Weibulls of one shape, Rayleighs among them: the sum of x^shape is gamma.
    """
    logged = [law.logarithm if isinstance(law, Lognormal) else None for law in laws]
    normals = [law for law in (logged if all(logged) else laws) if isinstance(law, Normal)]
    weibulls = [law for law in laws if isinstance(law, Weibull)]
    if len(normals) == len(laws) and len({law.scale for law in normals}) == 1:
        return [total for law in normals if (total := law.sampling_distribution(samples))]
    if len(normals) == len(laws) and len({law.location for law in normals}) == 1:
        return _gammas(samples / 2, [law.scale for law in normals], Fraction(2))
    if len(weibulls) == len(laws) and len({law.shape for law in weibulls}) == 1:
        return _gammas(samples, [law.scale for law in weibulls], weibulls[0].shape)
    return ()


def _gammas(shape: Exact, scales: Sequence[Exact], power: Exact) -> Sequence[Distribution]:
    """Return gamma laws of this shape, whose scales are in proportion to `scales` to the power."""
    ratios = [scales[0] / scale for scale in scales]
    if any(abs(float(power) * ln(ratio)) > LARGEST_LOG_RATE for ratio in ratios):
        return ()
    return [Gamma(shape, Fraction(float(ratio) ** float(power))) for ratio in ratios]
