"""A rule on one variable as zones that cover the line, and from those its errors and its region."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hyptool.decision.rule import Coin, CoinInterval, CoinLabel, Rates, Rule
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import both_tails, log_sum, magnitude
from hyptool.numerics.numbers import Probability
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import Intervals
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Interval, Label, Piece

Chance = tuple[Array, Array]  # the logs of P(alarm) and P(quiet) in a zone
ALARM: Chance = as_floats(0), as_floats(-np.inf)
QUIET: Chance = as_floats(-np.inf), as_floats(0)


class Zones(NamedTuple):
    """Row z is the stretch (low, high], with the logs of its chances of alarm and of quiet."""

    low: Array
    high: Array
    log_alarm: Array
    log_quiet: Array

    @classmethod
    def of(cls, *parts: tuple[Intervals, Chance]) -> "Zones":
        rows = [np.broadcast_arrays(*map(np.atleast_2d, (*where, *chance))) for where, chance in parts]
        low, high, log_alarm, log_quiet = (stacked(list(column)) for column in zip(*rows, strict=True))
        used = (low < high).any(axis=1)
        return cls(low[used], high[used], log_alarm[used], log_quiet[used])

    def rates(self, laws: Sequence[Distribution]) -> Rates:
        log_fa, log_quiet = self.chances(laws[0])
        log_power, log_miss = self.chances(laws[1]) if len(laws) > 1 else (None, None)
        return Rates(log_fa, log_quiet, log_miss, log_power)

    def chances(self, law: Distribution) -> Chance:
        log_p = law.log_between(self.low, self.high)
        log_alarm, log_quiet = log_sum(log_p + self.log_alarm), log_sum(log_p + self.log_quiet)
        return both_tails(np.minimum(log_alarm, log_quiet), log_alarm < log_quiet)

    @ignore_float_errors
    def rule(self, statistic: str, laws: Sequence[Distribution], closed: Callable[[float], bool]) -> Rule:
        """Impossible values are skipped over, and the outermost zones run on to infinity."""
        outcomes, labels = Outcomes(laws), laws[0].labels
        possible = np.any([law.log_between(self.low, self.high)[:, 0] > -np.inf for law in laws], axis=0)
        low, high, log_alarm, log_quiet = (column[possible, 0] for column in self)
        runs: list[list[float]] = []
        for index in np.argsort(low):
            if runs and runs[-1][2:] == [log_alarm[index], log_quiet[index]]:
                runs[-1][1] = high[index]
            else:
                runs.append([low[index], high[index], log_alarm[index], log_quiet[index]])
        reject: list[Piece] = []
        coins: list[Coin] = []
        for run in runs:
            first, last, log_chance, log_otherwise = run
            if log_chance == -np.inf:
                continue
            if outcomes.discrete:
                first, last = (
                    float(outcomes.after(as_floats(first)).item()),
                    float(outcomes.floor(as_floats(last)).item()),
                )
            places = outcomes.atoms[(outcomes.atoms >= first) & (outcomes.atoms <= last)]
            names = [labels[int(place)] for place in places] if labels else []
            if log_otherwise > -np.inf:
                chance = Probability.from_log(log_chance)
                piece = CoinInterval(
                    first, last if last < np.inf else None, True, last < np.inf, probability=chance
                )
                coins += [CoinLabel(name, chance) for name in names] or [piece]
                continue
            ends = -np.inf if run is runs[0] else first, np.inf if run is runs[-1] else last
            shut = (outcomes.discrete or closed(end) for end in ends)
            reject += [Label(name) for name in names] or [Interval.between(*ends, *shut)]
        marks = np.concatenate([[run[1] for run in runs], outcomes.breaks()[:, 0]])
        scale = 0 if outcomes.discrete else min(part.spread.item() for part in outcomes.parts)
        return Rule(statistic, tuple(reject), tuple(coins), labels, scale, marks=tuple(marks.tolist()))


@ignore_float_errors
def relative_error(
    laws: Sequence[Distribution], rates: Rates, edges: Array, blur: Array | float = 0.0
) -> Array:
    """Of P_FA and P_Miss: from the formulas, and from boundaries uncertain by rounding and `blur`."""
    worst = as_floats(0)
    for law, log_p in zip(laws, (rates.log_fa, rates.log_miss), strict=False):
        assert log_p is not None
        error = evaluation_error(law, log_p)
        if not law.discrete and len(edges):
            log_shift = law.log_density(edges) + np.log(np.abs(np.spacing(edges)) + blur)
            error = error + np.nan_to_num(np.exp(log_shift - log_p), posinf=0).sum(axis=0)
        worst = np.maximum(worst, np.where(log_p > -np.inf, error, 0))
    return worst


@ignore_float_errors
def evaluation_error(law: Distribution, log_p: Array) -> Array:
    size = magnitude(log_p)
    stiffness = np.max(np.broadcast_arrays(*(part.stiffness() for _, part in law.components())), axis=0)
    return as_floats(law.tail_error + 4 * EPSILON * (size + np.minimum(stiffness * np.sqrt(size + 1), 1e300)))
