"""The one algorithm behind every correction, as steps over runs and partitions.

1. Sort each run, and count its tests.
2. Cut the runs into partitions by p.
3. Scan each partition: weigh every p by its rank, and take the running minimum or maximum.
4. Look again, in exact arithmetic, at whatever is too near alpha to call.
5. Write back: give each run its adjusted p, with the extreme carried over from the other partitions.

A job that fits in memory has one run and one partition.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from hyptool.errors import HyptoolError, argument, worded
from hyptool.multiple.corrections import Correction, Step
from hyptool.multiple.hommel import hommel
from hyptool.multiple.ordering import (
    Integers,
    Pairs,
    distinct,
    families_of,
    joined,
    keys_of,
    paired,
    sort,
    strides,
)
from hyptool.multiple.procedure import Procedure
from hyptool.multiple.runs import Keep, Kept, Run, RunSource, Slice, Workspace, cut
from hyptool.multiple.scales import Floats, Scale
from hyptool.multiple.ties import Verdicts, second_look, split_at_half


@dataclass(frozen=True)
class Request:
    correction: Correction
    scale: Scale
    alpha: Fraction
    tests: int | None = None  # in each family, where only some are listed
    digits: int = 15  # to which an adjusted p may be rounded, and still lie on the right side of alpha

    @property
    def last_rejected(self) -> float:
        """A test is rejected exactly if its adjusted key is at most this."""
        return self.scale.sides(self.alpha, self.digits)[0]

    @property
    def alpha_key(self) -> float:
        return self.scale.sides(self.alpha, 40)[0]


@dataclass(frozen=True)
class Corrected:
    adjusted: list[Kept]  # the keys for each source, in its own order
    procedure: Procedure
    rejected: int
    cutoff: float | None  # the key of the largest p rejected
    largest: float  # the key of the largest p
    uncorrected: int  # how many p are at most alpha


def correct(
    sources: Sequence[RunSource], families: int, request: Request, workspace: Workspace, partition_rows: int
) -> Corrected:
    """A closed method, such as Hommel's, needs a single source that fits in one partition."""
    families = max(families, 1)
    runs, listed, above_half = [], np.zeros(families, np.int64), np.zeros(families, np.int64)
    for run, (some, above) in workspace.map(
        partial(_sort, request, families, workspace.keep), sources, "Sorting"
    ):
        runs.append(run)
        listed += some
        above_half += above
    if request.tests is not None and request.tests < listed.max():
        place = " in one group" if families > 1 else ""
        raise HyptoolError(
            worded(
                "{}: found {:,}, but {:,} p-values are listed{}. Give the number of all tests, listed "
                "or not.",
                argument("tests"),
                request.tests,
                listed.max(),
                place,
            )
        )
    procedure = Procedure.of(
        request.correction, request.scale, request.alpha, listed, above_half, request.tests
    )

    cuts = cut(runs, partition_rows, workspace)
    partitions = (
        (int(starts.sum()), [Slice(run.pairs, *ends) for run, *ends in zip(runs, starts, stops, strict=True)])
        for starts, stops in pairwise(cuts)
    )
    scans = list(workspace.map(partial(_scan, procedure, workspace.keep), partitions, "Adjusting"))
    verdicts = second_look(procedure, runs, [scan.near_ties for scan in scans], workspace)

    write_back = partial(_write_back, request, verdicts, workspace.keep)
    shares = zip(runs, _shares(scans, cuts, request.correction.step), strict=True)
    results = []
    for result, run in zip(workspace.map(write_back, shares, "Collecting"), runs, strict=True):
        results.append(result)
        workspace.discard([run.pairs, run.rows])
    workspace.discard(scan.adjusted for scan in scans)
    adjusted, rejected, cutoffs, largest, uncorrected = zip(*results, strict=True)
    cutoff = max(cutoffs) if sum(rejected) else None
    return Corrected(list(adjusted), procedure, sum(rejected), cutoff, max(largest), sum(uncorrected))


@dataclass(frozen=True)
class _Scan:
    adjusted: Kept  # run by run, before any carry
    extreme: Pairs  # the adjusted pair at which the scan ended, if there is one
    near_ties: Kept


def _sort(
    request: Request, families: int, keep: Keep, source: RunSource
) -> tuple[Run, tuple[Integers, Integers]]:
    pairs = source.pairs()
    pairs, rows = sort(split_at_half(pairs, source, request.scale) if request.correction.adaptive else pairs)
    each = np.arange(families) if pairs.dtype.kind == "c" else 0
    ends, halves = (
        pairs.searchsorted(paired(each, np.full(families, key)), "right")
        for key in (np.inf, request.scale.half)
    )
    run = Run(source, keep(pairs), keep(rows.astype(np.min_scalar_type(len(source)))))
    return run, (np.diff(ends, prepend=0), ends - halves)


def _scan(procedure: Procedure, keep: Keep, partition: tuple[int, list[Slice]]) -> _Scan:
    offset, slices = partition
    pairs, order = (slices[0].read(), None) if len(slices) == 1 else _merged(slices)
    low, high = procedure.scale.band(procedure.alpha)
    if procedure.correction.step is Step.CLOSED:
        adjusted = hommel(pairs, procedure.starts, procedure.sizes, procedure.scale)
        extreme, near_ties = pairs[:0], distinct(pairs[(adjusted >= low) & (adjusted <= high)])
    else:
        adjusted, extreme, near_ties = _step_through(procedure, pairs, offset)
    del pairs
    if order is not None:
        in_order, adjusted = adjusted, np.empty_like(adjusted)
        adjusted[order] = in_order
    return _Scan(keep(adjusted), extreme, keep(near_ties))


def _merged(slices: list[Slice]) -> tuple[Pairs, Integers]:
    return sort(np.concatenate([part.read() for part in slices]))


def _step_through(procedure: Procedure, pairs: Pairs, offset: int) -> tuple[Floats, Pairs, Pairs]:
    """Adjusted keys, the last adjusted pair met, and the pairs on which a decision hangs by a hair."""
    extreme_of, direction = _direction(procedure.correction.step)
    low, high = procedure.scale.band(procedure.alpha)
    adjusted, extreme, near_ties = np.empty(len(pairs)), pairs[:0], [pairs[:0]]
    for part in list(strides(len(pairs)))[::direction]:
        family = families_of(pairs[part])
        ranks = np.arange(offset + part.start + 1.0, offset + part.stop + 1.0) - procedure.starts[family]
        weighted = procedure.weighted(keys_of(pairs[part]), family, ranks)
        running = extreme_of.accumulate(np.append(extreme, paired(family, weighted)[::direction]))
        adjusted[part] = here = keys_of(running[len(extreme) :])[::direction]
        extreme = running[-1:].copy()
        if len(near := np.flatnonzero((weighted >= low) & (weighted <= high))):
            near_ties.append(distinct(pairs[part][near[(here[near] >= low) & (here[near] <= high)]]))
    return adjusted, extreme, distinct(np.concatenate(near_ties[::direction]))


def _direction(step: Step) -> tuple[np.ufunc, int]:
    """A step-up method takes the running minimum from the largest p down; a step-down method the reverse."""
    return (np.minimum, -1) if step is Step.UP else (np.maximum, 1)


def _shares(scans: list[_Scan], cuts: Integers, step: Step) -> Iterator[list[tuple[Slice, Pairs]]]:
    """For each run, its slice of every partition, with the extreme of the partitions scanned before that."""
    extreme_of, direction = _direction(step)
    extremes = [scan.extreme for scan in scans[::direction]]
    carried = [extremes[0][:0], *accumulate(extremes[:-1], extreme_of)][::direction]
    lengths = np.diff(cuts, axis=0)
    for stops, sizes in zip(np.cumsum(lengths, axis=1).T, lengths.T, strict=True):
        yield [
            (Slice(scan.adjusted, stop - size, stop), carry)
            for scan, carry, stop, size in zip(scans, carried, stops, sizes, strict=True)
            if size
        ]


def _write_back(
    request: Request, verdicts: Verdicts, keep: Keep, work: tuple[Run, list[tuple[Slice, Pairs]]]
) -> tuple[Kept, int, float, float, int]:
    run, shares = work
    pairs, rows = run.pairs[:], run.rows[:]
    keys, adjusted = keys_of(pairs), _carried(shares, pairs, request.correction.step)
    result = np.empty(len(rows)) if len(rows) == len(run.source) else np.full(len(run.source), np.nan)
    result[rows] = adjusted

    last_rejected, first_kept = request.scale.sides(request.alpha, request.digits)
    low, high = request.scale.band(request.alpha)
    reject = adjusted < low
    near = np.flatnonzero((adjusted >= min(low, last_rejected)) & (adjusted <= max(high, first_kept)))
    near_ties = near[(adjusted[near] >= low) & (adjusted[near] <= high)]
    reject[near_ties] = verdicts.reject(pairs[near_ties], rows[near_ties], run.source)
    result[rows[near]] = np.where(
        reject[near], np.minimum(adjusted[near], last_rejected), np.maximum(adjusted[near], first_kept)
    )
    return (
        keep(result),
        int(np.count_nonzero(reject)),
        float(keys[reject].max(initial=-np.inf)),
        float(keys.max(initial=-np.inf)),
        int(np.count_nonzero(keys <= request.alpha_key)),
    )


def _carried(shares: list[tuple[Slice, Pairs]], pairs: Pairs, step: Step) -> Floats:
    pieces, done = [], 0
    for share, carry in shares:
        piece = share.read()
        if len(carry):
            family = families_of(pairs[done : done + len(piece)])
            piece = keys_of(_direction(step)[0](paired(family, piece), carry))
        pieces.append(piece)
        done += len(piece)
    return joined(pieces) if pieces else np.zeros(0)
