"""`hyptool.solve`."""

import math
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from typing import cast

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs, design_of_any_kind
from hyptool.decision.results import AnyDesign, Solved
from hyptool.decision.solving.nearest import NearestSolution, Root
from hyptool.errors import HyptoolError, located, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import Positive, format_number
from hyptool.pipelines.vary.solving import SpecEquation, own_value, read_between, read_target
from hyptool.pipelines.vary.targets import FOR, Wanted, check_one_rule, power_or_error
from hyptool.progress import progress
from hyptool.report.understood import understood
from hyptool.spec.adjustable import DECIBELS, Adjustable, find_adjustable
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import ParsedSpec, Spec, open_spec

DIGITS_AT_A_JUMP = 9
SHOWN_DIGITS = (6, 9, 12)
SHOWN_EXCESS = 1e-3  # by which the figure may miss its target at the value as the report shows it
INDISTINCT = 1e-5  # the search cannot rank figures that are below this share of their target
BATCHED_PLOT_POINTS, SLOW_PLOT_POINTS = 400, 41


def solve(
    spec: Spec,
    for_: str,
    power: float | str | None = None,
    p_err: float | str | None = None,
    target: str | Mapping[str, float | str] | None = None,
    between: str | tuple[float | str | None, float | str | None] | None = None,
    rule: str | None = None,
    set: Settings = (),
) -> Solved:
    """The value of a name or key of a spec, such as "snr" or "h1.mean", at which a figure meets its target.

    The target is a `power` (by default 1 - beta), a `p_err`, or any figure of the design, as in
    `target={"p_fa": 0.05}`. Of several solutions, it gives the one nearest to the spec's own value, within
    `between` if that is given. A target out of reach is an error that gives the best reachable.
    """
    check_one_rule(rule, "a solution")
    if target is not None and (power is not None or p_err is not None):
        raise HyptoolError(worded("give only one of `power`, `p_err` and `target`."))
    source = open_spec(spec, set, rule)
    with located(FOR):
        number = find_adjustable(source.tree, for_)
    if target is None:
        _, problem = own_value(source, number)
        wanted = power_or_error(problem, power, p_err, worded(", or any figure, as in `target='p_fa=0.05'`"))
    else:
        wanted = read_target(target)
    limits = read_between(between, number)

    with progress("Solving", None) as advance:
        equation = SpecEquation(source, number, wanted, limits, advance)
        search = NearestSolution(equation)
        root = search.find()
        if root is None:
            raise _unreachable(search, equation, between)
        _check_jump(root, equation)
        value = _rounded(root, search)
        problem = equation.problem(value)
        design = design_of_any_kind(problem, equation.rule)

    facts = dict(understood(problem, [design], ["beta"] if power is p_err is target is None else []))
    notes = problem.model.notes(problem, [design.rule])
    if problem.model.discrete and problem.randomize is False and CRITERIA[design.rule].constraint:
        notes.append("The rule flips no coin. To allow one, set randomize: true.")
    return Solved(
        name=problem.name,
        varies=number.key,
        target={wanted.figure: Positive.exactly(wanted.value) if wanted.value > 0 else float(wanted.value)},
        value=int(value) if equation.whole else number.plain(value),
        value_db=value if number.unit == DECIBELS else None,
        jumps=root.across is not None,
        design=cast("AnyDesign", design),
        understood=facts,
        notes=_notes(root, search, equation) + notes,
        shown=number.text(
            value, None if root.across is not None or equation.whole else _digits(value, search)
        ),
        unit=number.unit,
        designs=Designs(problem.name, (design,), facts, notes, {}, {}, problem),
        trace=partial(_trace, source, number, wanted, limits, value),
    )


def _check_jump(root: Root, equation: SpecEquation) -> None:
    """Refuse what only looks like a jump, because the designs within it were refused."""
    if root.across is None:
        return
    low, high = sorted((root.value, root.across))
    refused = equation.first_refused(value for value in equation.refusals if low < value < high)
    if refused is not None:
        number, wanted = equation.number, equation.wanted
        raise HyptoolError(
            worded(
                "{}: {} passes its target between {} = {} and {}, but cannot be computed there: {}",
                wanted.asked_by,
                wanted.figure,
                number.key,
                number.text(low, 5),
                number.text(high, 5),
                equation.refusals[refused].message,
            )
        )


def _rounded(root: Root, search: NearestSolution) -> float:
    """Return the value. At a jump it is rounded away from it, so that it meets the target as printed."""
    if root.across is None or search.equation.whole:
        return root.value
    rounding = ROUND_CEILING if root.value > root.across else ROUND_FLOOR
    for end in (root.across, root.value):  # the jump itself may lie on a round number between the two
        value = float(Context(DIGITS_AT_A_JUMP, rounding).create_decimal(repr(end)))
        is_allowed = search.equation.low <= value <= search.equation.high
        if is_allowed and np.sign(search.evaluate(value)) == np.sign(search.tried[root.value]):
            return value
    return root.value


def _digits(value: float, search: NearestSolution) -> int | None:
    """Return how many digits the value needs for its figure to stay on the target, or None for all."""
    for digits in SHOWN_DIGITS:
        if abs(search.evaluate(float(format_number(value, digits))).item()) < SHOWN_EXCESS:
            return digits
    return None


def _notes(root: Root, search: NearestSolution, equation: SpecEquation) -> list[str]:
    number, name = equation.number, equation.wanted.figure
    if root.across is None:
        beside = [value for value, excess in search.tried.items() if excess == 0 and value != root.value]
        is_level = any(not math.isclose(value, root.value, rel_tol=1e-3) for value in beside)
        return (
            [f"Other values of {number.key} give the same {name}. This is the nearest."] if is_level else []
        )
    other = format_number(equation.figures[root.across], 5)
    if equation.whole:
        return [f"{number.key} must be a whole number. At {root.across:,.0f}, {name} is {other}."]
    side = "below" if root.across < root.value else "above"
    return [f"No value gives the target exactly: just {side} this one, {name} jumps to {other}."]


def _unreachable(search: NearestSolution, equation: SpecEquation, between: object) -> HyptoolError:
    """Return the error that gives the best reachable, or else the reason why no value has a figure."""
    number, wanted = equation.number, equation.wanted
    figures = {value: figure for value, figure in equation.figures.items() if not math.isnan(figure)}
    if not figures:
        return equation.refusals.get(equation.start) or HyptoolError(f"{wanted.figure} has no value here.")
    best = search.closest()
    if not math.isfinite(search.tried[best]):  # a target of 0 or 1 is infinitely far on the search's scale
        best = min(figures, key=lambda value: abs(figures[value] - wanted.value))
    elif 0 < figures[best] < wanted.value * INDISTINCT:
        best = max(figures, key=figures.__getitem__)
    where = f"at {number.key} = {number.text(best, 5)}"
    claim, remark = "no value", ""
    if all(math.isclose(figure, equation.figures[best], rel_tol=1e-9) for figure in figures.values()):
        where = "at every value tried"
    elif (refused := equation.first_refused(search.unexplored())) is not None:
        claim = "no computable value"
        remark = worded(
            " A solution may lie where the design is refused: {}", equation.refusals[refused].message
        )
    lacks_decibels = between and number.unit == DECIBELS and "db" not in str(between).lower()
    return HyptoolError(
        worded(
            "{}: {} of {}{} gives {} = {} with the rule {}; the best is {}, {}.{}{}",
            wanted.asked_by,
            claim,
            number.key,
            worded(" within `between`") if between else "",
            wanted.figure,
            format_number(wanted.value),
            equation.rule,
            format_number(equation.figures[best], 5),
            where,
            worded(" `between` has no dB, so its ends are ratios.") if lacks_decibels else "",
            remark,
        )
    )


def _trace(
    source: ParsedSpec, number: Adjustable, wanted: Wanted, limits: tuple[float, float], value: float
) -> tuple[Array, list[float]]:
    """From the spec alone, so that a result holds nothing of the search, and can be pickled."""
    equation = SpecEquation(source, number, wanted, limits)
    values = equation.values_to_plot(value, BATCHED_PLOT_POINTS if equation.batched else SLOW_PLOT_POINTS)
    with progress("Tracing", len(values)) as equation.advance:
        equation.excess(values)
    return values, [equation.figures.get(each, math.nan) for each in values.tolist()]
