"""`design --explain`: the work behind each rule, as a textbook would show it."""

import math
from collections.abc import Iterator

import numpy as np
from rich.console import RenderableType

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design, Designs
from hyptool.decision.figures import EQUAL_PRIORS
from hyptool.decision.problem import Problem
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import as_floats, ignore_float_errors, ln
from hyptool.numerics.numbers import Positive, format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Interval, complement, half_open_intervals
from hyptool.report.designs.boundaries import Boundaries, coin_sentences
from hyptool.report.notation import MOST_PIECES, figure
from hyptool.report.terminal import Grid, facts, heading

SPLIT_FLAT = "L equals eta on a whole stretch. Any part of it serves, so it is split by position."


def render_derivations(result: Designs[Design]) -> Iterator[RenderableType]:
    for design in result.designs:
        yield from ("", heading(f"{design.rule}: {CRITERIA[design.rule].summary}"))
        yield facts(step for part in (_criterion, _sets, _errors) for step in part(result.problem, design))
        yield from ("", _outcomes(result.problem, design))
        if boundary := _boundary(result.problem, design):
            yield from ("", boundary)


def _from_log(log: object) -> str:
    return figure(None if np.isnan(as_floats(log)) else Positive.from_log(as_floats(log).item()))


def _numbers(problem: Problem, design: Design) -> dict[str, str]:
    named = dict(zip(("p0", "p1"), problem.priors or EQUAL_PRIORS, strict=True))
    named |= (problem.costs._asdict() if problem.costs else {}) | {"alpha": problem.alpha or 0}
    named |= {key: getattr(problem, key) or 0 for key in ("recall", "precision", "capacity")}
    return {"eta": _from_log(design.log_threshold or 0)} | {
        key: format_number(x, 6) for key, x in named.items()
    }


def _criterion(problem: Problem, design: Design) -> Iterator[tuple[str, str]]:
    model, working = problem.model, CRITERIA[design.rule].working
    if design.method == "empirical":
        return
    if working:
        yield "Alarm where", working.format(**_numbers(problem, design))
    if design.log_threshold is not None:
        llr = model.ratio_statistic.log_ratio_pieces
        formula = llr.formula(design.statistic) if llr else None
        yield "In logs", f"log L = {formula or 'log f1 - log f0'} > {figure(design.log_threshold)}"
        if llr and CRITERIA[design.rule].constraint and _splits_a_flat(llr, design):
            yield "Flat L", SPLIT_FLAT
    elif CRITERIA[design.rule].is_significance_test and model.hypotheses and problem.tail:
        yield "p-value", _pvalue_definition(problem.tail, design.statistic, design.method == "bound")
        if not model.statistic.single and (null_moments := model.statistic.null_moments()):
            mean, sd = (float(as_floats(moment)) for moment in null_moments)
            moments = f"expectation {format_number(mean, 12)} and standard error {figure(sd)}"
            yield "Under H0", f"the {design.statistic} has {moments}"
        if design.method == "bound" and problem.alpha:
            k_squared = 1 / problem.alpha if problem.tail.startswith("two") else 1 / problem.alpha - 1
            yield "Solving", f"the bound equals alpha at k = {_from_log(ln(k_squared) / 2)}"


def _splits_a_flat(llr: PiecewiseMonotone, design: Design) -> bool:
    ends = [end for piece in design.reject if isinstance(piece, Interval) for end in piece.ends()]
    return not llr.laws[0].discrete and any(
        (llr.flat & (llr.left < end) & (end < llr.right)).any() for end in ends
    )


def _pvalue_definition(tail: Tail, name: str, bound: bool) -> str:
    if bound:
        inequality = "1/k^2 (Chebyshev)" if tail.startswith("two") else "1/(1 + k^2) (Cantelli)"
        return f"at k standard errors from the expectation, at most {inequality}"
    left, right = f"P[{name} <= observed | H0]", f"P[{name} >= observed | H0]"
    return {
        Tail.LEFT: left,
        Tail.RIGHT: right,
        Tail.TWO: f"twice the smaller of {left} and {right}",
        Tail.TWO_DISTANCE: f"P[{name} at least as far from its expectation as observed | H0]",
        Tail.TWO_LIKELIHOOD: f"P[{name} no likelier than observed | H0]",
    }[tail]


def _sets(problem: Problem, design: Design) -> Iterator[tuple[str, str]]:
    quiet = complement([*design.reject, *design.randomize], design.decider.labels)
    if (laws := _discrete_laws(problem, design)) and not laws[0].labels:
        outcomes, (low, high) = Outcomes(laws), half_open_intervals(quiet, discrete=True)
        first, last = outcomes.after(low)[:, 0], outcomes.floor(high)[:, 0]
        quiet = tuple(Interval.between(a, b, True, True) for a, b in zip(first, last, strict=True) if a <= b)
    boundaries = Boundaries.of(design)
    for title, region in (("A1 (alarm)", design.reject), ("A0 (quiet)", quiet)):
        yield title, " ".join(boundaries.lines(region)) if region else "empty"
    for sentence in coin_sentences(design, boundaries):
        yield "Coin", f"alarm {sentence}"


def _errors(problem: Problem, design: Design) -> Iterator[tuple[str, str]]:
    def shown(value: float | None) -> str:
        return figure(value, design.relative_error)

    by_coin = " + P[the coin says {} | H{}]" if design.randomize else ""
    relation = "<=" if design.method == "bound" else "="
    yield "P_FA", f"P[A1 | H0]{by_coin.format('alarm', 0)} {relation} {shown(design.p_fa)}"
    if design.p_miss is None:
        return
    yield "P_Miss", f"P[A0 | H1]{by_coin.format('quiet', 1)} = {shown(design.p_miss)}"
    numbers = _numbers(problem, design)
    first, second = f"{numbers['p0']} * {shown(design.p_fa)}", f"{numbers['p1']} * {shown(design.p_miss)}"
    yield "P_ERR", f"{first} + {second} = {shown(design.p_err)}"
    if problem.costs:
        total = f"{numbers['false_alarm']} * {first} + {numbers['miss']} * {second}"
        yield "Exp. cost", f"{total} = {shown(design.expected_cost)}"


def _outcomes(problem: Problem, design: Design) -> Grid:
    rates = design.rates
    rows = [("H0", rates.log_quiet, rates.log_fa), ("H1", rates.log_miss, rates.log_power)]
    header = ["Truth", "P[quiet | truth]", "P[alarm | truth]"]
    cells = []
    for index, (truth, quiet, alarm) in enumerate(rows):
        if quiet is not None and alarm is not None:
            joint = [log + ln(problem.priors[index]) for log in (quiet, alarm)] if problem.priors else []
            cells.append([truth, *map(_from_log, (quiet, alarm, *joint))])
    return Grid(header + (["P[quiet, truth]", "P[alarm, truth]"] if problem.priors else []), cells)


def _discrete_laws(problem: Problem, design: Design) -> list[Distribution]:
    """The laws of the rule's statistic, if it is a count or a label."""
    statistic = problem.model.statistic_named(design.statistic)
    return list(statistic.laws) if design.method == "exact" and not statistic.continuous else []


@ignore_float_errors
def _boundary(problem: Problem, design: Design) -> Grid | None:
    """For a discrete law: the outcomes on either side of each boundary, and both sides of the inequality."""
    if not (laws := _discrete_laws(problem, design)):
        return None
    x = as_floats(_near_boundaries(design, laws))
    labels, rule = laws[0].labels, design.decider
    columns = {design.statistic: [labels[int(value)] if labels else format_number(value) for value in x]}
    logs = {"P[x | H0]": laws[0].log_density(x)}
    if not labels:
        logs["CDF under H0"] = laws[0].log_tails(x)[0]
    if design.log_threshold is not None:
        logs["P[x | H1]"] = laws[1].log_density(x)
        logs |= {"L": logs["P[x | H1]"] - logs["P[x | H0]"], "eta": np.full(len(x), design.log_threshold)}
    elif CRITERIA[design.rule].is_significance_test and problem.tail:
        logs |= {
            "p-value": problem.model.log_pvalue(problem.tail, x),
            "alpha": np.full(len(x), ln(problem.alpha)),
        }
    columns |= {
        title.replace("[x", f"[{design.statistic}"): [*map(_from_log, values)]
        for title, values in logs.items()
    }
    by_coin = rule._replace(reject=design.randomize).rejects(x)
    columns["Decision"] = list(np.where(rule.rejects(x), "alarm", np.where(by_coin, "coin", "quiet")))
    return Grid(list(columns), zip(*columns.values(), strict=True), 0)


def _near_boundaries(design: Design, laws: list[Distribution]) -> list[float]:
    outcomes = Outcomes(laws)
    if laws[0].labels:
        return list(outcomes.atoms[: 2 * MOST_PIECES])
    pieces = [piece for piece in (*design.reject, *design.randomize) if isinstance(piece, Interval)]
    ends = [end for piece in pieces[:MOST_PIECES] for end in piece.ends() if math.isfinite(end)]
    landmarks = as_floats(ends or [*laws[0].support, laws[0].center])
    near = outcomes.floor(landmarks[np.isfinite(landmarks)])
    for _ in range(2):
        near = np.concatenate([near, outcomes.after(near), outcomes.floor(np.nextafter(near, -np.inf))])
    return sorted(set(near[np.isfinite(near)]))
