"""From the options to the summary, wherever the p-values come from."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.multiple.corrections import correction_named
from hyptool.multiple.ordering import keys_of
from hyptool.multiple.procedure import Procedure
from hyptool.multiple.runs import Kept, RunSource, Workspace
from hyptool.multiple.scales import LINEAR, SMALLEST_ALPHA, Scale, scale_named
from hyptool.multiple.sketch import Sketch
from hyptool.multiple.steps import Corrected, Request
from hyptool.multiple.summary import Summary
from hyptool.numerics.numbers import Probability, parse_count, parse_level
from hyptool.pipelines.adjust.bounds import Bounds

Number = float | str | Fraction
MOST_TESTS = 10**15
FILTERED_FROM = 20  # so many honest null p are all at most 1/2 once in a million times


class Rows(RunSource, Protocol):
    def nulls(self) -> NDArray[np.bool_]:
        """The rows in which H0 is known to be true."""

    def bounds(self) -> Bounds:
        """The p that were written as bounds."""


def request_for(method: str, alpha: Number, scale: str | None, tests: Number | None, digits: int) -> Request:
    with located(argument("method")):
        correction = correction_named(method)
    with located(argument("alpha")):
        if (level := parse_level(alpha)) < SMALLEST_ALPHA:
            raise HyptoolError(f"found {quoted(alpha)}, but it must be at least 1e-200.")
    with located(argument("scale")):
        chosen = LINEAR if scale is None else scale_named(scale)
    with located(argument("tests")):
        if (count := None if tests is None else parse_count(tests, least=1)) and count > MOST_TESTS:
            raise HyptoolError(f"found {quoted(tests)}, but it must be at most 1e15.")
    return Request(correction, chosen, level, count, digits)


def summarise(
    request: Request,
    corrected: Corrected,
    sources: Sequence[Rows],
    workspace: Workspace,
    column: str | None,
    truth: bool,
    where: str | None = None,
    left_out: int = 0,
) -> Summary:
    procedure = corrected.procedure
    listed, tests = int(procedure.starts[-1]), int(procedure.sizes.sum())
    families = int(np.count_nonzero(procedure.sizes))
    false: Sequence[int | None] = (None, None)
    if truth:
        pairs = zip(sources, corrected.adjusted, strict=True)
        false = sum(
            workspace.map(partial(_false_discoveries, request), pairs, "Counting"), np.zeros(2, int)
        ).tolist()
    counts = map(partial(_count_bounds, request), sources, corrected.adjusted)
    below, below_not_rejected, above = map(sum, zip(*counts, strict=True))
    estimated = families == 1 and procedure.estimated.any()
    return Summary(
        column=column,
        scale=request.scale.name,
        method=request.correction.name,
        alpha=float(request.alpha),
        controls=request.correction.controls,
        assumption=request.correction.assumption,
        families=families,
        tests=tests,
        listed=listed,
        missing=sum(map(len, sources)) - listed - left_out,
        where=where,
        left_out=left_out,
        bounded_below=below,
        bounded_below_not_rejected=below_not_rejected,
        bounded_above=above,
        rejected=corrected.rejected,
        cutoff=None
        if corrected.cutoff is None or families > 1
        else _probability(corrected.cutoff, request.scale),
        rejected_uncorrected=corrected.uncorrected,
        expected_false_uncorrected=float(request.alpha * tests),
        pi0=float(procedure.nulls.sum() / tests) if estimated else None,
        false_discoveries=false[0],
        false_discoveries_uncorrected=false[1],
        notes=_notes(request, corrected, families),
    )


def draw(
    path: Path, summary: Summary, corrected: Corrected, sources: Sequence[Rows], workspace: Workspace
) -> None:
    from hyptool.report.plots.adjust import plot_adjustment

    pairs = zip(sources, corrected.adjusted, strict=True)
    sketches = workspace.map(partial(_sketches, corrected.procedure), pairs, "Drawing")
    raw, adjusted = reduce(lambda total, more: tuple(map(add, total, more)), sketches)
    plot_adjustment(path, summary, corrected.procedure, raw, adjusted)


def _sketches(procedure: Procedure, work: tuple[Rows, Kept]) -> tuple[Sketch, ...]:
    return Sketch.of(keys_of(work[0].pairs()), procedure.scale), Sketch.of(work[1][:], procedure.scale)


def _false_discoveries(request: Request, work: tuple[Rows, Kept]) -> NDArray[np.int64]:
    source, adjusted = work
    nulls = source.nulls()
    rejections = (adjusted[:] <= request.last_rejected, keys_of(source.pairs()) <= request.alpha_key)
    return np.array([np.count_nonzero(reject & nulls) for reject in rejections])


def _count_bounds(request: Request, source: Rows, adjusted: Kept) -> tuple[int, int, int]:
    """How many p lie below a bound, how many of those are not rejected, and how many lie above one."""
    bounds = source.bounds()
    if not len(bounds.below):
        return 0, 0, bounds.above
    not_rejected = np.count_nonzero(adjusted[:][bounds.below] > request.last_rejected)
    return len(bounds.below), int(not_rejected), bounds.above


def _probability(key: float, scale: Scale) -> Probability:
    if scale.name == LINEAR.name and key > 0:
        return Probability.exactly(Fraction(key))
    return Probability.from_log(scale.log(np.array([key]))[0] if math.isfinite(key) else key)


def _notes(request: Request, corrected: Corrected, families: int) -> tuple[str, ...]:
    procedure, notes = corrected.procedure, []
    if request.correction.adaptive and (plain := families - np.count_nonzero(procedure.estimated)):
        where = f" in {plain:,} of {families:,} families" if families > 1 else ""
        reason = worded("`tests` is given") if request.tests else "no p is above 1/2"
        notes.append(worded("Storey's method fell back to bh{}, since {}.", where, reason))
    if (
        request.tests is None
        and procedure.starts[-1] >= FILTERED_FROM
        and corrected.largest <= request.scale.half
    ):
        notes.append(
            worded(
                "No p is above 1/2, so the list was probably filtered. If so, nothing is guaranteed "
                "until you give the number of all tests with `tests`."
            )
        )
    return tuple(notes)
