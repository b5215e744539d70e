"""The ROC curve of log L and its area, from the error rates of the rules "log L > t".

The curve is concave, and its slope at a threshold t is exp(t). So between two known points it lies in
the triangle of their chord and tangents. This is the basis of Rote's sandwich algorithm:

1. Start from the curve's two ends, and a few typical thresholds.
2. Find the segments whose triangle is too large for the area, or which are too long for the output.
3. Split each at the threshold whose tangent is parallel to its chord. If log L has only one value between
   the ends (an atom, or a stretch where it is constant), this finds that value exactly.
4. Repeat from 2 until no segment is left. Then add up the area, and choose the points to report.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from hyptool.decision.roc.curve import Curve
from hyptool.decision.roc.output_points import MOST_CORNERS, output_rows
from hyptool.decision.roc.points import END_POINTS, RocPoints, tie_width
from hyptool.decision.rule import Rates
from hyptool.decision.univariate.fixed_threshold import edges_of, zones_of
from hyptool.decision.univariate.zones import relative_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import reconciled
from hyptool.numerics.numbers import rounded_up
from hyptool.probability.llr.piecewise import PiecewiseMonotone

# From thresholds t to the rates of the rules "log L > t", and the relative error at each t.
RatesAbove = Callable[[Array], tuple[Rates, Array]]

MOST_POINTS = 100_000  # tracing stops at either of these limits
MOST_ROUNDS = 200
MOST_CUTS = 500_000  # thresholds times pieces of log L in one array, which bounds the memory
LARGEST_SEED = 1e12  # a larger value of log L is not used as a first threshold

# A segment is not split if its triangle has a smaller area, and it is worth fewer rows of output, than these.
SMALL_SMOOTH_TRIANGLE = 1e-11
SMALL_DISCRETE_TRIANGLE = 5e-13
SHORT_SEGMENT = 0.5
SHORT_INACCURATE_SEGMENT = 10  # the place where the rates cease to be accurate is found only roughly

POINTS_PER_CORNER = 3  # the points allowed for, since a threshold is tried on either side of each atom
CORNER_AREA_ERROR = 1e-8  # the rates must fix the area this well for every corner to be sought
MOST_LOG_IMBALANCE = 1.5  # a split whose two parts differ by more than this, in the log, is lopsided

AREA_ROUNDING = 1e-15  # the rounding error of adding up the area
WORST_AREA_ERROR = 1e-5  # a curve whose area is less certain is refused
MOST_AREA_LOST = 0.01  # so is one that loses this much area when its inaccurate points are left out


def piecewise_curve(llr: PiecewiseMonotone) -> Curve:
    """Return the ROC curve of a log L that is a piecewise monotone function of one variable."""
    discrete = llr.laws[0].discrete
    is_table = discrete and llr.flat.all()
    rates_above = _rates_by_sorting(llr) if is_table else partial(_rates_by_cutting, llr)
    return traced(rates_above, llr.bracketing_grid()[1:-1].ravel(), discrete, "exact")


def _rates_by_cutting(llr: PiecewiseMonotone, thresholds: Array) -> tuple[Rates, Array]:
    """Return the rates and their errors, by finding where each piece of log L crosses each threshold."""
    if len(thresholds) > 1 and len(thresholds) * len(llr.left) > MOST_CUTS:
        halves = []
        for half in np.array_split(thresholds, 2):
            rates, error = _rates_by_cutting(llr, half)
            halves.append(np.broadcast_arrays(*map(as_floats, rates), error))
        *log_rates, error = np.concatenate(halves, axis=1)
        return Rates(*log_rates), error
    cuts = llr.cuts(thresholds)
    rates = zones_of(llr, cuts).rates(llr.laws)
    return rates, relative_error(llr.laws, rates, edges_of(llr, cuts))


@ignore_float_errors
def _rates_by_sorting(llr: PiecewiseMonotone) -> RatesAbove:
    """Return the rates as a function of t, for a log L that is constant on every piece, as for two tables.

    With the pieces sorted by log L, the rates are running sums of their probabilities.
    """
    values, rounding_errors = (part.ravel() for part in np.broadcast_arrays(*llr.evaluate(llr.flat_point)))
    # A piece counts as above t only if it is so by more than its rounding error.
    levels = np.nan_to_num(values - rounding_errors, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    order = np.argsort(levels)
    tails = []  # under each hypothesis: the log probabilities of the k lowest pieces, and of the others
    for law in llr.laws:
        log_masses = law.log_between(llr.left, llr.right).ravel()[order]
        from_lowest = np.logaddexp.accumulate(np.append(-np.inf, log_masses))
        from_highest = np.logaddexp.accumulate(np.append(-np.inf, log_masses[::-1]))
        tails.append(reconciled(from_lowest, from_highest[::-1]))

    def rates_above(thresholds: Array) -> tuple[Rates, Array]:
        quiet_pieces = np.searchsorted(levels[order], thresholds, "right")
        (log_quiet, log_fa), (log_miss, log_power) = as_floats(tails)[..., quiet_pieces]
        rates = Rates(log_fa, log_quiet, log_miss, log_power)
        return rates, relative_error(llr.laws, rates, as_floats([])) + EPSILON * len(order)

    return rates_above


@ignore_float_errors
def traced(rates_above: RatesAbove, seeds: Array, discrete: bool, method: str) -> Curve:
    """Return the ROC curve by the sandwich algorithm, or refuse if it is not accurate enough.

    `rates_above` evaluates the rules at an array of thresholds. `seeds` are some typical values of log L,
    and `discrete` says that log L has only atoms. `method` is passed on to the result.
    """
    points = _sandwich_points(rates_above, seeds, discrete)
    auc, auc_error = _area(points)
    rows = output_rows(points, discrete)
    area_under_rows = np.trapezoid(np.exp(rows.log_power), np.exp(rows.log_fa))
    if not (auc_error < WORST_AREA_ERROR and area_under_rows > auc - MOST_AREA_LOST):
        raise HyptoolError(
            "the ROC curve cannot be computed precisely enough to vouch for it. "
            "Measure from a nearer origin, or use fewer samples or less extreme parameters."
        )
    return Curve(
        p_fa=np.exp(rows.log_fa),
        p_detect=np.exp(rows.log_power),
        p_miss=np.exp(rows.log_miss),
        threshold=rows.threshold,
        auc=auc,
        auc_error=auc_error,
        method=method,
        discrete=discrete,
        log_fa=rows.log_fa,
        log_detect=rows.log_power,
        log_miss=rows.log_miss,
        relative_error=rounded_up(rows.error.max()),
    )


def _sandwich_points(rates_above: RatesAbove, seeds: Array, discrete: bool) -> RocPoints:
    """Return all the points that steps 1 to 3 evaluate."""
    points = END_POINTS
    thresholds = np.append(seeds[np.abs(seeds) < LARGEST_SEED], 0.0)
    for _ in range(MOST_ROUNDS):
        thresholds = np.setdiff1d(thresholds, points.threshold)
        if not len(thresholds) or len(points.threshold) > MOST_POINTS:
            break
        rates, error = rates_above(thresholds)
        new_points = RocPoints(*np.broadcast_arrays(thresholds, *map(as_floats, rates), error))
        points = points.followed_by(new_points)
        points = points.at(np.argsort(-points.threshold))
        to_split = (_too_long(points, discrete) | _too_large(points, discrete)) & ~points.straight
        thresholds = _splitting_thresholds(points, to_split)
    return points


def _too_long(points: RocPoints, discrete: bool) -> Array:
    """Return whether the output needs more points within each segment."""
    seek_every_corner = (
        discrete
        and len(points.threshold) < POINTS_PER_CORNER * MOST_CORNERS
        and points.area_errors.sum() < CORNER_AREA_ERROR
    )
    accurate = points.accurate
    longest_accurate = 0 if seek_every_corner else SHORT_SEGMENT
    longest = np.where(accurate[:-1] & accurate[1:], longest_accurate, SHORT_INACCURATE_SEGMENT)
    computed = accurate & np.isfinite(points.threshold)  # which leaves out the curve's two ends
    touches_computed_point = computed[:-1] | computed[1:]
    above_floor = np.minimum(points.log_fa[1:], points.log_miss[:-1]) > points.log_floor
    return np.asarray((points.lengths_in_rows > longest) & touches_computed_point & above_floor)


def _too_large(points: RocPoints, discrete: bool) -> Array:
    """Return whether the area needs more points within each segment.

    More points cannot help once the triangles are smaller than the error that the rates bring.
    """
    triangles, errors = points.triangle_areas, points.area_errors
    small = SMALL_DISCRETE_TRIANGLE if discrete else SMALL_SMOOTH_TRIANGLE
    return np.asarray((triangles > small + errors) & (triangles.sum() > errors.sum()))


def _splitting_thresholds(points: RocPoints, to_split: Array) -> Array:
    """Return one or two new thresholds within each segment that `to_split` marks."""
    high, low = points.threshold[:-1][to_split], points.threshold[1:][to_split]
    chord = points.log_slopes[to_split]

    # The chord's log slope may be an atom, where rounding would decide the rates. So try just above it,
    # or just below if the segment already starts just above.
    tie = tie_width(chord)
    beside_chord = np.where(high - chord > 1.5 * tie, chord + tie, chord - tie)
    beside_chord = np.clip(beside_chord, low + tie, high - tie)

    # In a tail that split is lopsided, and converges slowly. So also bisect the segment, or if one end is
    # infinite, go about twice as far towards it.
    lopsided = ~(np.abs(np.log((high - chord) / (chord - low))) < MOST_LOG_IMBALANCE)
    stride = 1 + np.abs(chord)
    middle = np.select([high == np.inf, low == -np.inf], [chord + stride, chord - stride], (low + high) / 2)
    return np.concatenate([beside_chord, middle[lopsided]])


def _area(points: RocPoints) -> tuple[float, float]:
    """Return the area under the curve and its absolute error, by the trapezoidal rule with a correction.

    A short arc is nearly a parabola, which fills two thirds of its triangle (Archimedes). The true share
    is between 0 and 1, so the correction is also a bound on its own error.
    """
    widths = np.diff(np.exp(points.log_fa))
    p_miss = np.exp(points.log_miss)
    arcs = 2 / 3 * points.triangle_areas[~points.straight].sum()
    area_above = widths @ (p_miss[:-1] + p_miss[1:]) / 2 - arcs
    error = arcs + points.triangle_areas[points.straight].sum() + points.area_errors.sum() + AREA_ROUNDING
    return float(np.clip(1 - area_above, 0.5, 1)), rounded_up(error)
