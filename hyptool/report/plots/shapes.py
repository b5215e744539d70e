"""The statistic's two laws as a design's plot draws them: from formulas, from the ROC curve, or from data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.decision.design import Design
from hyptool.decision.roc.curve import Curve
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_difference
from hyptool.probability.distribution import Distribution
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Interval

MOST_BARS, BINS, POINTS = 70, 60, 600


class Shape(NamedTuple):
    """For each hypothesis, the log of its density at x, or with `bars` of its probability."""

    x: Array
    logs: list[Array]
    bars: bool = False
    counted: bool = False  # the heights are probabilities
    labels: tuple[str, ...] = ()
    remark: str = ""
    at_ends: Array | None = None  # the points near where a density is infinite


def boundaries(design: Design) -> Array:
    pieces = [piece for piece in (*design.reject, *design.randomize) if isinstance(piece, Interval)]
    return as_floats([end for piece in pieces for end in piece.ends() if abs(end) < 1e300])


def _span(x: Array, smaller_tails: Sequence[Array], edges: Array) -> tuple[float, float]:
    """The body of each law and the edges, with as much of the tails as leaves those in plain view."""

    def reach(share: float) -> Array:
        return as_floats([*edges, *(end for tail in smaller_tails for end in _within(x, tail, share))])

    body, most = reach(0.05), reach(5e-4)
    room = np.ptp(body) * 0.7 or np.inf
    low, high = max(most.min(), body.min() - room), min(most.max(), body.max() + room)
    margin = (high - low) / 12
    first, last = edges.min(initial=np.inf) - margin, edges.max(initial=-np.inf) + margin
    return float(min(low, first)), float(max(high, last))


def _within(x: Array, log_tail: Array, share: float) -> Array:
    """The points just outside those whose smaller tail is over `share`."""
    inside = np.flatnonzero(log_tail >= min(np.log(share), log_tail.max()))
    return as_floats(x[np.clip([inside[0] - 1, inside[-1] + 1], 0, len(x) - 1)])


@ignore_float_errors
def of_laws(laws: Sequence[Distribution], designs: Sequence[Design]) -> Shape:
    outcomes, labels = Outcomes(laws), laws[0].labels
    if labels:
        x = np.arange(len(labels), dtype=float)
        return Shape(x, [law.log_density(x) for law in laws], len(x) <= 5 * MOST_BARS, True, labels)
    marks = np.unique(outcomes.fine_grid())
    marks = marks[
        np.any([np.abs(marks - part.center) <= 60 * part.spread for part in outcomes.parts], axis=0)
    ]
    if not outcomes.ranges:
        marks = outcomes.atoms
    elif not outcomes.discrete:  # the landmarks crowd against the ends of a support
        breaks = np.unique(outcomes.breaks())
        apart = np.abs(np.subtract.outer(marks, breaks)).min(axis=1) > min(law.spread for law in laws) / 1000
        marks = np.union1d(marks[apart], breaks[np.isfinite(breaks)])
    edges = np.concatenate([_telling_edges(laws, design) for design in designs])
    tails = [
        np.minimum(law.log_tails(marks)[0], law.log_tails(np.nextafter(marks, -np.inf))[1]) for law in laws
    ]
    low, high = _span(marks, tails, edges)
    x = np.concatenate([np.linspace(low, high, POINTS), marks, edges])
    if outcomes.discrete:
        x = np.unique(outcomes.floor(x[(x >= low) & (x <= high)]))
        x = x[np.isfinite(x)]
        return Shape(
            x, [law.log_density(x) for law in laws], len(x) <= MOST_BARS or not outcomes.ranges, True
        )
    margin = (high - low) / 50
    jumps = np.add.outer(outcomes.breaks().ravel(), [-margin / 100, margin / 100]).ravel()
    # A density may be infinite at an end of its support, so the landmarks that crowd there are left out.
    x = x[~(np.abs(np.subtract.outer(x, outcomes.breaks().ravel())) < margin / 100).any(axis=1)]
    x = np.unique([*x, *jumps, low - margin, high + margin])
    x = x[(x >= low - margin) & (x <= high + margin)]
    poles = [end for law in outcomes.parts for end in law.support if law.log_density(end) == np.inf]
    at_ends = (np.abs(np.subtract.outer(x, poles)) < margin).any(axis=1)
    return Shape(x, [law.log_density(x) for law in laws], at_ends=at_ends)


def _telling_edges(laws: Sequence[Distribution], design: Design) -> Array:
    """The boundaries that have a visible part of an error beyond them."""
    edges = boundaries(design)
    errors = zip(laws, (design.rates.log_fa, design.rates.log_miss), strict=False)
    telling = [np.minimum(*law.log_tails(edges)) >= as_floats(error) + np.log(1e-3) for law, error in errors]
    return as_floats(edges if len(edges) <= 1 else edges[np.any(telling, axis=0)])


@ignore_float_errors
def of_curve(curve: Curve, designs: Sequence[Design]) -> Shape:
    """The laws of log L: each segment of the ROC curve holds the probability between two thresholds."""
    assert curve.log_fa is not None
    assert curve.log_detect is not None
    above = [curve.log_fa[::-1], curve.log_detect[::-1]]
    t = curve.threshold[::-1].copy()
    if curve.discrete and len(t) > 2:  # the first row's threshold is infinite, but not its segment's level
        t[-1] = above[1][-2] - above[0][-2]
    finite = np.isfinite(t)
    shares = [
        ("H0 at -inf", -np.expm1(above[0][1]) if above[1][1] == 0 else 0),
        ("H1 at +inf", np.exp(above[1][-2]) if above[0][-2] == -np.inf else 0),
    ]
    remark = "; ".join(f"{share:.3g} of {name}" for name, share in shares if share > 1e-3)
    if not finite.any():
        return Shape(as_floats([0]), [as_floats([-np.inf])] * 2, True, True, remark=remark)
    edges = np.concatenate([boundaries(design) for design in designs])
    low, high = _span(t[finite], [np.minimum(log, log_complement(log))[finite] for log in above], edges)
    if curve.discrete and finite.sum() <= MOST_BARS:
        masses = [_steps(log)[finite[1:]] for log in above]
        return Shape(t[finite], masses, True, True, remark=remark)
    margin = (high - low) / 50 or 1
    # Far out, the curve's rows may stop before the law does.
    start = max(low - margin, t[finite][0] if above[0][finite][0] < -1e-9 else -np.inf)
    stop = min(high + margin, t[finite][-1] if above[1][finite][-1] > np.log(1e-9) else np.inf)
    bins = np.linspace(*((start, stop) if start < stop else (low - margin, high + margin)), 2 * BINS + 1)
    logits = [np.clip(log - log_complement(log), -1e15, 1e15)[finite] for log in above]
    sharp = [np.interp(bins, t[finite], logit) for logit in logits]
    logs = [_steps(-np.logaddexp(0, -logit)) - np.log(bins[1] - bins[0]) for logit in sharp]
    return Shape((bins[:-1] + bins[1:]) / 2, logs, remark=remark)


def _steps(log_above: Array) -> Array:
    log_below = log_complement(log_above)
    from_below = log_difference(log_below[1:], log_below[:-1])
    return np.where(log_above[:-1] < log_below[1:], log_difference(log_above[:-1], log_above[1:]), from_below)


@ignore_float_errors
def of_scores(classes: Sequence[Array], designs: Sequence[Design]) -> Shape:
    """Histograms of sorted scores."""
    finite = [
        scores[np.searchsorted(scores, -np.inf, "right") : np.searchsorted(scores, np.inf)]
        for scores in classes
    ]
    some = [
        scores[np.linspace(0, len(scores) - 1, min(len(scores), 20_000)).astype(int)] for scores in finite
    ]
    values = np.unique(np.concatenate(some))
    if len(values) <= MOST_BARS:
        counts = [np.searchsorted(s, values, "right") - np.searchsorted(s, values) for s in classes]
        return Shape(values, [np.log(n / len(s)) for n, s in zip(counts, classes, strict=True)], True, True)
    below = [(np.searchsorted(scores, values) + 0.5) / (len(scores) + 1) for scores in some if len(scores)]
    edges = np.concatenate([boundaries(design) for design in designs])
    low, high = _span(values, [np.log(np.minimum(share, 1 - share)) for share in below], edges)
    bins = np.linspace(
        low, np.nextafter(high, np.inf), int(np.clip(2 * min(map(len, classes)) ** 0.5, 20, BINS))
    )
    densities = [np.diff(np.searchsorted(scores, bins)) / len(scores) / np.diff(bins) for scores in classes]
    return Shape(bins.repeat(2)[1:-1], [np.log(density).repeat(2) for density in densities])
