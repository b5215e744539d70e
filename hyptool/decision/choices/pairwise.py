"""The cheapest choice on a line, from binary problems.

Changing from one choice to another saves cost under some hypotheses and adds cost under others. It pays
where the mixture of the first, weighted by the savings, exceeds that of the second. That is a threshold on
the likelihood ratio of two laws, which the binary solver finds exactly, ties included.

The first choice starts with the whole line. Each later one takes the parts in which it is strictly cheaper.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from hyptool.decision.choices.stretches import Stretch, Stretches
from hyptool.decision.choices.table import CostTable
from hyptool.decision.univariate.model import OneVariable
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mixture import Mixture
from hyptool.probability.region import Interval, outside, union

Intervals = tuple[Interval, ...]


def pairwise_stretches(laws: Sequence[Distribution], table: CostTable) -> Stretches:
    """Return the stretches of each choice. The laws must not be mixtures, or list their outcomes."""
    regions: dict[int, Intervals] = {0: (Interval(None, None),)}
    errors: dict[float | None, float] = {}  # of the binary problem that each boundary came from
    for later in range(1, len(table.choices)):
        won: list[Interval] = []
        for earlier, region in regions.items():
            if region:
                cheaper, error = _where_change_pays(laws, table.excess(earlier, later))
                errors |= {end: error for piece in cheaper for end in piece.ends()}
                won += _intersection(region, cheaper)
                regions[earlier] = _intersection(region, outside(cheaper))
        regions[later] = union(won)
    stretches = [Stretch(piece, choice) for choice, region in regions.items() for piece in region]
    stretches.sort(key=lambda stretch: stretch.interval.ends())
    return Stretches(stretches, max(errors.get(stretch.interval.high, 0.0) for stretch in stretches))


def _intersection(first: Iterable[Interval], second: Iterable[Interval]) -> Intervals:
    return outside([*outside(first), *outside(second)])


def _where_change_pays(laws: Sequence[Distribution], savings: Sequence[Fraction]) -> tuple[Intervals, float]:
    """Return where the sum of savings[h] * f_h(x) is above 0, and the relative error of its probability."""
    saved = [(amount, law) for amount, law in zip(savings, laws, strict=True) if amount > 0]
    added = [(-amount, law) for amount, law in zip(savings, laws, strict=True) if amount < 0]
    # The binary solver gives no verdict on values that neither of its laws can produce.
    possible = union(
        Interval.between(part.support[0].item(), part.support[1].item(), True, True) for _, part in saved
    )
    if not (saved and added):
        return possible, 0.0
    (total_added, h0), (total_saved, h1) = _mixed(added), _mixed(saved)
    solution = OneVariable(h0, h1).threshold_rule(total_added, total_saved)
    pays = [piece for piece in solution.rule().reject if isinstance(piece, Interval)]
    return _intersection(pays, possible), solution.relative_error.item()


def _mixed(parts: Sequence[tuple[Fraction, Distribution]]) -> tuple[Fraction, Distribution]:
    """Return the total of the weights, and the mixture in their proportions."""
    if len(parts) == 1:
        return parts[0]
    total = sum((weight for weight, _ in parts), Fraction(0))
    return total, Mixture([(weight / total, law) for weight, law in parts])
