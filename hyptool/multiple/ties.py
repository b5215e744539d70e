"""The second look: decisions that floating point cannot make are made on the input's own decimals.

Rounding to a double keeps the order of the decimals, but may merge some. So each near-tie is a class of
rows with one key, which is fetched whole and put in its exact order.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.multiple.corrections import CORRECTIONS, Step
from hyptool.multiple.ordering import Integers, Pairs, distinct, families_of, keys_of, spans
from hyptool.multiple.procedure import Procedure
from hyptool.multiple.runs import Kept, Run, RunSource, Workspace
from hyptool.multiple.scales import ROUNDING, Cell, Floats, Scale

FEWEST_AT_ONCE, MOST_AT_ONCE = 64, 1 << 15


@dataclass(frozen=True)
class Verdicts:
    """Where each family stops among its near-ties: at the last p that passes, or the first that fails."""

    scale: Scale
    upward: bool
    keys: Floats
    exact: dict[int, Fraction]

    def reject(self, pairs: Pairs, rows: Integers, source: RunSource) -> NDArray[np.bool_]:
        families = _each_family(pairs)
        reject: NDArray[np.bool_] = keys_of(pairs) < self.keys[families]
        tied = np.flatnonzero(keys_of(pairs) == self.keys[families])
        cells, inverse = _cells(source, rows[tied], families[tied])
        compared = [(self.scale.exact(cell), self.exact[family]) for family, cell in cells]
        reject[tied] = np.array([p <= stop if self.upward else p < stop for p, stop in compared], bool)[
            inverse
        ]
        return reject


def second_look(
    procedure: Procedure, runs: Sequence[Run], near_ties: Sequence[Kept], workspace: Workspace
) -> Verdicts:
    if procedure.correction.step is Step.CLOSED:
        procedure, near_ties = _as_bonferroni(procedure, runs[0], near_ties[0][:], workspace)
    upward = procedure.correction.step is Step.UP
    direction = -1 if upward else 1
    verdicts = Verdicts(procedure.scale, upward, np.full(len(procedure.sizes), direction * np.inf), {})
    latest = np.nan
    for kept in near_ties[::direction]:
        waiting, count = kept[:][::direction], FEWEST_AT_ONCE
        waiting = waiting[waiting != latest]  # one class may fill many partitions
        while len(waiting := waiting[np.isinf(verdicts.keys[_each_family(waiting)])]):
            batch, waiting = waiting[:count][::direction], waiting[count:]
            latest = batch[::direction][-1]
            for family, key, p, first, last in list(_classes(procedure, runs, batch, workspace))[::direction]:
                if (
                    family not in verdicts.exact
                    and procedure.passes(p, family, last if upward else first) == upward
                ):
                    verdicts.keys[family], verdicts.exact[family] = key, p
            count = min(32 * count, MOST_AT_ONCE)
    return verdicts


def split_at_half(pairs: Pairs, source: RunSource, scale: Scale) -> Pairs:
    """The pairs, with any p that is above 1/2 but rounds to it moved up to the next double."""
    rows = np.flatnonzero(keys_of(pairs) == scale.half)
    cells, inverse = _cells(source, rows, 0 * rows)
    if len(above := rows[np.array([2 * scale.exact(cell) > 1 for _, cell in cells], bool)[inverse]]):
        pairs = pairs.copy()
        keys_of(pairs)[above] = np.nextafter(scale.half, 1)
    return pairs


def _as_bonferroni(
    procedure: Procedure, run: Run, near_ties: Pairs, workspace: Workspace
) -> tuple[Procedure, list[Pairs]]:
    """At one alpha Hommel's method is Bonferroni's for m - t tests: the most that Simes' test keeps.

    With t left out, it rejects if (m - t) p(k) <= (k - t) alpha for some k > t. For r = p(k) / alpha < 1,
    that holds up to t = k - max(1, ceil((m - k) r / (1 - r))).
    """
    if not len(near_ties):
        return procedure, []
    asked = np.unique(_each_family(near_ties))
    positions = spans(procedure.starts[asked], np.diff(procedure.starts)[asked])
    pairs = run.pairs[:][positions]
    families = _each_family(pairs)
    ranks = positions + 1 - procedure.starts[families]
    ratios = procedure.scale.probabilities(keys_of(pairs)) / float(procedure.alpha)
    margin = ROUNDING * (1 - math.log(procedure.alpha))
    larger = procedure.sizes[families] - ranks
    with np.errstate(divide="ignore", invalid="ignore"):
        least, most = (
            np.where(r < 1, ranks + 1 - np.maximum(1, np.ceil(larger * r / (1 - r))), 0)
            for r in (ratios * (1 + margin), ratios * (1 - margin))
        )
    left_out = np.zeros(len(procedure.sizes))
    np.maximum.at(left_out, families, least)
    for family, _, p, _, last in _classes(
        procedure, [run], distinct(pairs[most > left_out[families]]), workspace
    ):
        m, r = int(procedure.sizes[family]), p / procedure.alpha
        if r < 1:
            needed = min(math.ceil((m - last) * r / (1 - r)), m)
            left_out[family] = max(left_out[family], last + 1 - max(1, needed))
        elif r == 1 and last == m:
            left_out[family] = m

    sizes = procedure.sizes - left_out
    ratios = procedure.scale.probabilities(keys_of(near_ties)) / float(procedure.alpha)
    unsure = near_ties[ratios * sizes[families_of(near_ties)] >= 1 - margin]
    return replace(procedure, correction=CORRECTIONS["bonferroni"], sizes=sizes), [unsure]


def _classes(
    procedure: Procedure, runs: Iterable[Run], wanted: Pairs, workspace: Workspace
) -> Iterator[tuple[int, float, Fraction, int, int]]:
    """For each exact p behind the wanted pairs, in order: family, key, p, and its first and last rank."""
    families = _each_family(wanted)
    below = -procedure.starts[families]
    counts: dict[int, Counter[Fraction]] = defaultdict(Counter)
    for before, cells, numbers in workspace.map(partial(_look_up, wanted), runs, "Checking ties"):
        below += before
        for (index, cell), number in zip(cells, numbers, strict=True):
            counts[index][procedure.scale.exact(cell)] += number
    for index, (family, key, rank) in enumerate(
        zip(families.tolist(), keys_of(wanted).tolist(), below.tolist(), strict=True)
    ):
        for p, number in sorted(counts[index].items()):
            yield family, key, p, rank + 1, rank + number
            rank += number


def _look_up(wanted: Pairs, run: Run) -> tuple[Integers, list[tuple[int, Cell]], list[int]]:
    pairs = run.pairs[:]
    before = pairs.searchsorted(wanted)
    lengths = pairs.searchsorted(wanted, "right") - before
    rows = run.rows[:][spans(before, lengths)]
    cells, inverse = _cells(run.source, rows, np.repeat(np.arange(len(wanted)), lengths))
    return before, cells, np.bincount(inverse).tolist()


def _cells(source: RunSource, rows: Integers, labels: Integers) -> tuple[list[tuple[int, Cell]], Integers]:
    """The distinct (label, exact cell) among the rows, and each row's index into them."""
    if not len(rows):
        return [], rows
    order = rows.argsort(kind="stable")
    values, in_order = source.decimals(rows[order].astype(np.int64))
    codes = labels * len(values)
    codes[order] += in_order
    found = distinct(np.sort(codes))
    return [(code // len(values), values[code % len(values)]) for code in found.tolist()], found.searchsorted(
        codes
    )


def _each_family(pairs: Pairs) -> NDArray[Any]:
    return np.broadcast_to(families_of(pairs), pairs.shape)
