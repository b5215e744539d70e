"""The ROC curve of log L and its area, from the errors of the rules "log L > t".

The curve is concave, and its slope at a threshold t is exp(t). So between two known points it lies in
the triangle of their chord and tangents. Each triangle is split at its chord's slope (Rote's sandwich
algorithm), which lands exactly on an atom or a flat stretch of log L if that is all there is between.
"""

from collections.abc import Callable

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG, allowed_error
from hyptool.decision.roc.curve import Curve
from hyptool.decision.roc.points import ENDS, RocPoints, between, tie_width
from hyptool.decision.rule import Rates
from hyptool.decision.univariate.fixed_threshold import edges_of, zones_of
from hyptool.decision.univariate.zones import relative_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import reconciled
from hyptool.numerics.numbers import rounded_up
from hyptool.probability.llr.piecewise import PiecewiseMonotone

RatesAbove = Callable[[Array], tuple[Rates, Array]]  # and their relative error, for each threshold

SMOOTH_TRIANGLE, CORNERED_TRIANGLE = 1e-11, 5e-13  # areas that need no further split
MOST_CORNERS, MOST_POINTS, MOST_ROUNDS = 2000, 100_000, 200
MOST_CUTS = 500_000  # at once, over all pieces and thresholds
WORST_AREA_ERROR, WORST_ROW_ERROR = 1e-5, 1e-4


def score_curve(score: PiecewiseMonotone) -> Curve:
    """For log L as a function of one variable."""

    def rates_above(thresholds: Array) -> tuple[Rates, Array]:
        if len(thresholds) > 1 and len(thresholds) * len(score.left) > MOST_CUTS:
            halves = [
                np.broadcast_arrays(*map(as_floats, rates), error)
                for rates, error in map(rates_above, np.array_split(thresholds, 2))
            ]
            *logs, error = np.concatenate(halves, axis=1)
            return Rates(*logs), error
        cuts = score.cuts(thresholds)
        rates = zones_of(score, cuts).rates(score.laws)
        return rates, relative_error(score.laws, rates, edges_of(score, cuts))

    discrete = score.laws[0].discrete
    sorts = discrete and score.flat.all()
    return traced(
        _by_sorting(score) if sorts else rates_above, score.bracketing_grid()[1:-1].ravel(), discrete, "exact"
    )


@ignore_float_errors
def _by_sorting(score: PiecewiseMonotone) -> RatesAbove:
    """Where log L is level on every piece, as for tables, the rates are running sums."""
    level, noise = (part.ravel() for part in np.broadcast_arrays(*score.evaluate(score.anchor)))
    order = np.argsort(level := np.nan_to_num(level - noise, nan=-np.inf, posinf=np.inf, neginf=-np.inf))
    tails = []
    for law in score.laws:
        masses = law.log_between(score.left, score.right).ravel()[order]
        below, above = (np.logaddexp.accumulate(np.append(-np.inf, each)) for each in (masses, masses[::-1]))
        tails.append(reconciled(below, above[::-1]))

    def rates_above(thresholds: Array) -> tuple[Rates, Array]:
        place = np.searchsorted(level[order], thresholds, "right")
        (quiet, false_alarm), (miss, hit) = as_floats(tails)[..., place]
        rates = Rates(false_alarm, quiet, miss, hit)
        return rates, relative_error(score.laws, rates, as_floats([])) + EPSILON * len(order)

    return rates_above


@ignore_float_errors
def traced(rates_above: RatesAbove, seeds: Array, discrete: bool, method: str) -> Curve:
    """`seeds` are some typical values of log L; `discrete` says that it has only atoms."""
    points, wanted = ENDS, np.append(seeds[np.abs(seeds) < 1e12], 0.0)
    for _ in range(MOST_ROUNDS):
        wanted = np.setdiff1d(wanted, points.threshold)
        if not len(wanted) or len(points.threshold) > MOST_POINTS:
            break
        rates, error = rates_above(wanted)
        found = np.broadcast_arrays(wanted, *(as_floats(log) for log in rates), error)
        points = RocPoints(*np.concatenate([points, found], axis=1))
        points = points.at(np.argsort(-points.threshold))
        wanted = _probes(points, discrete)
    auc, auc_error = _area(points)
    rows = _rows(points, discrete)
    drawn = np.trapezoid(np.exp(rows.log_power), np.exp(rows.log_fa))  # short if too many rows were dropped
    if not (auc_error < WORST_AREA_ERROR and drawn > auc - 0.01):
        raise HyptoolError(
            "the ROC curve cannot be computed precisely enough to vouch for it. "
            "Measure from a nearer origin, or use less extreme parameters."
        )
    return Curve(
        np.exp(rows.log_fa),
        np.exp(rows.log_power),
        np.exp(rows.log_miss),
        rows.threshold,
        auc,
        auc_error,
        method,
        discrete,
        log_fa=rows.log_fa,
        log_detect=rows.log_power,
        log_miss=rows.log_miss,
        relative_error=rounded_up(rows.error.max()),
    )


def _probes(points: RocPoints, discrete: bool) -> Array:
    """The thresholds to try next."""
    blurs = points.blurs
    every_corner = discrete and len(points.threshold) < 3 * MOST_CORNERS and blurs.sum() < 1e-8
    trusted, gaps = ~_doubted(points), points.gaps
    known = trusted & np.isfinite(points.threshold)
    # Where the rates give out, the frontier is found only roughly.
    coarse = np.where(trusted[:-1] & trusted[1:], gaps > (0 if every_corner else 0.5), gaps > 10)
    coarse &= (known[:-1] | known[1:]) & (
        np.minimum(points.log_fa[1:], points.log_miss[:-1]) > points.log_floor
    )
    triangles = points.triangles
    large = triangles > (CORNERED_TRIANGLE if discrete else SMOOTH_TRIANGLE) + blurs
    large &= triangles.sum() > blurs.sum()  # past that, the rates' own errors decide the area's
    split = (coarse | large) & ~points.straight
    high, slope, low = points.threshold[:-1][split], points.log_slopes[split], points.threshold[1:][split]
    # The chord alone creeps into a tail, so a lopsided segment is also halved, or an open one doubled.
    reach = 1 + np.abs(slope)
    middle = np.where(
        high == np.inf, slope + reach, np.where(low == -np.inf, slope - reach, (low + high) / 2)
    )
    lopsided = ~(np.abs(np.log((high - slope) / (slope - low))) < 1.5)
    tie = tie_width(slope)  # an atom is approached from above and then from below, and never hit
    beside = np.where(high - slope > 1.5 * tie, slope + tie, slope - tie)
    return np.concatenate([np.clip(beside, low + tie, high - tie), middle[lopsided]])


def _doubted(points: RocPoints) -> Array:
    """A log of -1e12 fixes little more than an exponent, but is as good as a log can be."""
    size = np.nan_to_num(-np.min(points[1:5], axis=0), posinf=0)
    return np.asarray(~(points.error < allowed_error(WORST_ROW_ERROR, -size)) | (size > -SMALLEST_LOG))


def _area(points: RocPoints) -> tuple[float, float]:
    """A short arc fills two thirds of its triangle (Archimedes), and can be wrong by no more than that."""
    widths, miss = np.diff(np.exp(points.log_fa)), np.exp(points.log_miss)
    arcs = 2 / 3 * points.triangles[~points.straight].sum()
    above = widths @ (miss[:-1] + miss[1:]) / 2 - arcs
    error = arcs + points.triangles[points.straight].sum() + points.blurs.sum() + 1e-15
    return float(np.clip(1 - above, 0.5, 1)), rounded_up(error)


def _rows(points: RocPoints, discrete: bool) -> RocPoints:
    """The corners, and as many other points as make the curve look smooth."""
    straight, slopes = points.straight, points.log_slopes
    moves = np.logaddexp(*points.log_steps) > -np.inf
    # A corner's threshold is the level of the straight segment that follows it.
    threshold = np.append(np.where(straight & moves, slopes, points.threshold[:-1]), -np.inf)
    keep = np.append(moves, True) & ~_doubted(points)
    points = points._replace(threshold=threshold).at(keep)
    straight = np.append(straight, False)[keep][:-1]
    if points.log_fa[0] > -np.inf or points.log_power[0] > -np.inf:
        points = RocPoints(*np.concatenate([ENDS.at(slice(1)), points], axis=1))
        straight = np.append(False, straight)
    gaps = points.gaps
    every_corner = discrete and (gaps > 0).sum() <= MOST_CORNERS
    long = straight & (gaps > (0 if every_corner else 1))
    corners = np.append(long, True) | np.append(True, long)
    if not discrete:  # a flat stretch is split by position, so every point on it is a rule
        points, origin = between(points, long & np.isfinite(points.threshold[:-1]))
        corners = corners[origin] & (np.diff(origin, prepend=-1) > 0)
    step = np.diff(np.floor(np.cumsum(points.gaps)), prepend=0) > 0
    rows = points.at(corners | np.append(True, step))
    rows.threshold[0] = np.inf
    return rows
