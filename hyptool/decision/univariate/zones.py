"""A rule on one variable, as a partition of the line into zones, each with its own chance of an alarm.

From the zones come the rule's error rates, its region as it is shown to the user, and a bound on the rates'
error. `laws` are always the variable's distributions under H0 and, if there is one, H1.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np

from hyptool.decision.constraints import Chance
from hyptool.decision.rule import Coin, CoinInterval, CoinLabel, Rates, Rule
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum, magnitude, reconciled
from hyptool.numerics.numbers import Probability
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import Intervals
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Interval, Label, Piece

ALARM = Chance(as_floats(0), as_floats(-np.inf))
QUIET = Chance(as_floats(-np.inf), as_floats(0))

ONE_ZONE = np.zeros((1, 1))  # the least shape: one zone of one problem
LARGEST_MAGNIFICATION = 1e300  # keeps an error bound finite


Closed = Callable[[Array], Array]  # tells whether each boundary of a continuous region itself rejects


class _Zone(NamedTuple):
    """One row of `Zones`, for a single problem."""

    log_alarm: float
    log_quiet: float
    first: float  # the first and last outcomes of a discrete zone, or the ends of a continuous one
    first_closed: bool
    last: float
    last_closed: bool
    high: float


class Zones(NamedTuple):
    """Each row is an interval (low, high], with the logs of the chances of an alarm and of none in it.

    The arrays have shape (zones, batch). The rows are in no particular order.
    """

    low: Array
    high: Array
    log_alarm: Array
    log_quiet: Array

    @classmethod
    def of(cls, *parts: tuple[Intervals, Chance]) -> "Zones":
        """Returns the zones of some (intervals, chance) pairs, without rows that are always empty."""
        fields = [(*intervals, *chance) for intervals, chance in parts]
        shapes = [np.broadcast(ONE_ZONE, *each).shape for each in fields]
        batch_size = max(columns for _, columns in shapes)
        blocks = [np.empty((len(cls._fields), rows, batch_size)) for rows, _ in shapes]
        for block, each in zip(blocks, fields, strict=True):
            block[0], block[1], block[2], block[3] = each
        table = np.concatenate(blocks, axis=1)
        return cls(*table[:, (table[0] < table[1]).any(axis=1)])

    def rates(self, laws: Sequence[Distribution]) -> Rates:
        log_fa, log_quiet = self.chances(laws[0])
        log_power, log_miss = self.chances(laws[1]) if len(laws) > 1 else (None, None)
        return Rates(log_fa, log_quiet, log_miss, log_power)

    def chances(self, law: Distribution) -> Chance:
        """Returns the overall chances of an alarm and of none, by the law of total probability."""
        log_p = law.log_between(self.low, self.high)
        return Chance(*reconciled(log_sum(log_p + self.log_alarm), log_sum(log_p + self.log_quiet)))

    @ignore_float_errors
    def rules(self, variable: str, laws: Sequence[Distribution], closed: Closed) -> list[Rule]:
        """Returns the rule of each problem of the batch, or just one if they all share it.

        `variable` is the name to show. The outermost zones are extended to infinity. Only the rule of a
        single problem has a `scale` and `marks`.
        """
        outcomes, labels = Outcomes(laws), laws[0].labels
        problems = self._merged(laws, outcomes, closed)
        rules = [_rule_of(zones, variable, outcomes, labels) for zones in problems]
        if len(rules) > 1:
            return rules
        marks = np.concatenate([[zone.high for zone in problems[0]], outcomes.breaks()[:, 0]])
        scale = 0 if outcomes.discrete else min(part.spread.item() for part in outcomes.parts)
        return [rules[0]._replace(scale=scale, marks=tuple(marks.tolist()))]

    def _merged(self, laws: Sequence[Distribution], outcomes: Outcomes, closed: Closed) -> list[list[_Zone]]:
        """Returns each problem's zones that can occur, from left to right, with equal neighbours joined."""
        possible = reduce(np.logical_or, [law.can_fall_between(self.low, self.high) for law in laws])
        if outcomes.discrete:
            first, last = outcomes.after(self.low), outcomes.floor(self.high)
            first_closed = last_closed = np.ones(1, bool)
        else:
            first, last = self.low, self.high
            first_closed, last_closed = closed(first), closed(last)
        fields = (self.log_alarm, self.log_quiet, first, first_closed, last, last_closed, self.high)
        low, *columns = np.broadcast_arrays(self.low, possible, *fields)
        order = np.argsort(low, axis=0), np.arange(low.shape[1])
        by_problem = [column[order].T.tolist() for column in columns]
        return [
            _joined(compress(map(_Zone, *zone_fields), can_occur))
            for can_occur, *zone_fields in zip(*by_problem, strict=True)
        ]


def _joined(zones: Iterable[_Zone]) -> list[_Zone]:
    """Returns the zones with neighbours of equal chances made one."""
    joined: list[_Zone] = []
    for zone in zones:
        if joined and joined[-1].log_alarm == zone.log_alarm and joined[-1].log_quiet == zone.log_quiet:
            previous = joined.pop()
            zone = zone._replace(first=previous.first, first_closed=previous.first_closed)
        joined.append(zone)
    return joined


def _rule_of(zones: list[_Zone], variable: str, outcomes: Outcomes, labels: tuple[str, ...]) -> Rule:
    """Returns the region and the coins of one problem's merged zones."""
    reject: list[Piece] = []
    coins: list[Coin] = []
    for zone in zones:
        if zone.log_alarm == -np.inf:
            continue
        names = _labels_between(zone.first, zone.last, outcomes, labels)
        if zone.log_quiet > -np.inf:
            coins += _coins(zone.first, zone.last, names, Probability.from_log(zone.log_alarm))
        elif names:
            reject += [Label(name) for name in names]
        else:
            low = -np.inf if zone is zones[0] else zone.first
            high = np.inf if zone is zones[-1] else zone.last
            reject.append(Interval.between(low, high, zone.first_closed, zone.last_closed))
    return Rule(variable, tuple(reject), tuple(coins), labels)


def _labels_between(first: float, last: float, outcomes: Outcomes, labels: tuple[str, ...]) -> list[str]:
    """Returns the labels of the outcomes from first to last. A labelled outcome is its index in `labels`."""
    if not labels:
        return []
    atoms = outcomes.atoms
    return [labels[int(index)] for index in atoms[(atoms >= first) & (atoms <= last)]]


def _coins(first: float, last: float, names: list[str], probability: Probability) -> list[Coin]:
    if names:
        return [CoinLabel(name, probability) for name in names]
    bounded = last < np.inf
    return [CoinInterval(first, last if bounded else None, True, bounded, probability=probability)]


@ignore_float_errors
def relative_error(
    laws: Sequence[Distribution], rates: Rates, boundaries: Array, boundary_error: Array | float = 0.0
) -> Array:
    """Returns a bound on the relative error of P_FA and of P_Miss, for each problem of the batch.

    It is the error of the tail formulas plus `misplacement_error`.
    """
    worst = as_floats(0)
    for law, log_rate in zip(laws, (rates.log_fa, rates.log_miss), strict=False):
        assert log_rate is not None
        error = evaluation_error(law, log_rate)
        error = error + misplacement_error(law, log_rate, boundaries, boundary_error)
        worst = np.maximum(worst, np.where(log_rate > -np.inf, error, 0))
    return worst


@ignore_float_errors
def misplacement_error(
    law: Distribution, log_p: Array, boundaries: Array, boundary_error: Array | float = 0.0
) -> Array:
    """Returns the relative error of a probability p that comes from the places of its continuous boundaries.

    Each adds the density there times its uncertainty, which is the spacing of doubles plus `boundary_error`.
    `boundaries` has shape (boundaries, batch); infinite entries add nothing.
    """
    if law.discrete or not len(boundaries):
        return as_floats(0)
    uncertainty = np.abs(np.spacing(boundaries)) + boundary_error
    shares = np.exp(law.log_density(boundaries) + np.log(uncertainty) - log_p)
    return as_floats(np.where(np.isfinite(shares), shares, 0).sum(axis=0))


@ignore_float_errors
def evaluation_error(law: Distribution, log_p: Array) -> Array:
    """Returns a bound on the relative error of a probability p that comes from the law's tail formulas.

    It is the formulas' own error, plus the rounding of log p, plus that of x and the parameters as the
    formulas magnify it. That grows like the number of standard deviations, about sqrt |log p|.
    """
    size = magnitude(log_p)
    condition = reduce(np.maximum, [part.condition_number() for _, part in law.components()])
    magnification = np.minimum(condition * np.sqrt(size + 1), LARGEST_MAGNIFICATION)
    return as_floats(law.tail_error + 4 * EPSILON * (size + magnification))
