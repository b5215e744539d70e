"""The report on sequential plans: when each stops, its errors and its mean samples, and `--explain`."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.decision.problem import Problem
from hyptool.decision.sample_size.guarantees import draws_from_lot
from hyptool.decision.streams.limit_text import limit_text
from hyptool.decision.streams.plan_design import PlanDesign, with_figures
from hyptool.decision.streams.sprt import Lines, Sprt, walds_test
from hyptool.decision.streams.staged import h1_is_lower
from hyptool.decision.vocabulary import Stage
from hyptool.errors import HyptoolError
from hyptool.numerics.numbers import format_number
from hyptool.report.designs.llr_meaning import render_formula
from hyptool.report.notation import FIGURE_TITLES, figure
from hyptool.report.serial import flattened, plain
from hyptool.report.terminal import Grid, assumption, facts, heading, line

TITLES = FIGURE_TITLES | {
    "expected_samples_h0": "Samples\nunder H0",
    "expected_samples_h1": "Samples\nunder H1",
}
DIGITS = 6
ROUNDING = 1e-9  # an error this close to its bound, relatively, is within it


def render_plans(result: Designs[PlanDesign]) -> Iterator[RenderableType]:
    problem = result.problem
    rows = []
    for design in result:
        yield ""
        yield from _stages(design) if design.stages else _limits(design)
        if not design.stages and not design.lines:
            yield from render_formula(problem.model, "log L")
        rows.append((design.rule, design))
        if wald := _with_walds_limits(problem, design):
            rows.append(("  Wald's limits", wald))
    shown = [key for key in TITLES if getattr(result.designs[0], key) is not None]
    cells = [
        [name, *(figure(getattr(each, key), each.relative_error) for key in shown)] for name, each in rows
    ]
    yield from ("", Grid(["Rule", *(TITLES[key] for key in shown)], cells), "")
    for design in result:
        yield from map(line, _findings(problem, design))
    for name, each in rows:
        if name != each.rule and each.limit:
            lower, upper = (format_number(limit, DIGITS) for limit in each.limit)
            yield assumption(f"Wald's limits, {lower} and {upper}, ignore the overshoot past them.")
    yield from map(assumption, [*result.notes, *_notes(problem, result.designs)])


def _with_walds_limits(problem: Problem, design: PlanDesign) -> PlanDesign | None:
    wald = walds_test(problem, design.plan) if isinstance(design.plan, Sprt) else None
    try:
        return with_figures(design.rule, wald, problem, compared=False) if wald else None
    except HyptoolError:  # only the comparison is lost
        return None


def _limits(design: PlanDesign) -> Iterator[RenderableType]:
    assert design.limit
    lower, upper = map(limit_text, design.limit)
    stops = {"For H0": f"log L <= {lower}", "For H1": f"log L >= {upper}"}
    if design.lines:
        for name, on_count in zip(stops, _on_count(design.lines), strict=True):
            stops[name] += f", that is, {on_count}"
    if design.max_samples:
        stops["At the latest"] = f"at n = {design.max_samples:,}: for H1 if log L > 0, and otherwise for H0"
    of_counts = ", and sum the counts" if design.lines else ""
    yield heading(f"{design.rule}: add up log L over the n samples so far{of_counts}. Stop")
    yield facts(stops.items())


def _on_count(lines: Lines) -> list[str]:
    """Return the accept line and the reject line as inequalities."""
    signs = ("<=", ">=") if lines.accept < lines.reject else (">=", "<=")
    slope = format_number(lines.slope, 8)
    return [
        f"sum {sign} {slope} n {'-' if height < 0 else '+'} {format_number(abs(height), 8)}"
        for sign, height in zip(signs, (lines.accept, lines.reject), strict=True)
    ]


def _stages(design: PlanDesign) -> Iterator[RenderableType]:
    assert design.stages
    for_h0, for_h1 = (">=", "<=") if design.tail == "left" else ("<=", ">=")
    reached = {"Reached\nunder H0": design.p_reached_h0, "Reached\nunder H1": design.p_reached_h1}
    columns = {title: chances for title, chances in reached.items() if chances}
    rows, so_far = [], 0
    for index, stage in enumerate(design.stages):
        so_far += stage.samples
        cuts = [
            "-" if cut is None else f"{sign} {format_number(cut)}"
            for sign, cut in ((for_h0, stage.accept), (for_h1, stage.reject))
        ]
        chances = [figure(column[index], design.relative_error) for column in columns.values()]
        rows.append([str(index + 1), f"{stage.samples:,}", f"{so_far:,}", *cuts, *chances])
    yield heading(f"{design.rule}: after each stage, judge the sum of all the samples so far")
    yield Grid(["Stage", "Samples", "So far", "H0 if\nsum", "H1 if\nsum", *columns], rows, 0)


def _findings(problem: Problem, design: PlanDesign) -> Iterator[str]:
    """Yield the saving over a fixed test, and what is amiss with a plan that was given."""
    if (fixed := design.fixed_samples) and design.expected_samples_h1:
        errors = "alpha and beta" if design.plan.searched else "the same errors"
        h0, h1 = (_saving(mean / fixed) for mean in (design.expected_samples_h0, design.expected_samples_h1))
        yield (
            f"For {errors}, a fixed test needs {fixed:,} sample{'s' if fixed > 1 else ''}. On average, "
            f"{design.rule} takes {h0} under H0, and {h1} under H1."
        )
    for name, error, key, bound in (
        ("P_FA", design.p_fa, "alpha", problem.alpha),
        ("P_Miss", design.p_miss, "beta", problem.beta),
    ):
        if error is not None and bound and error > bound * (1 + ROUNDING + design.relative_error):
            yield f"{name} of {design.rule} is above {key}, {format_number(bound, 6)}."
    if design.tail == "right" and not problem.tail and h1_is_lower(problem.model):
        yield "H1 lies below H0, yet these stages take high sums for H1. For low ones, add tail: left."


def _saving(share: float) -> str:
    percent = round(100 * (1 - share))
    if not percent:
        return "as many"
    return f"{percent}% fewer" if percent > 0 else f"{-percent}% more"


def _notes(problem: Problem, designs: Sequence[PlanDesign]) -> Iterator[str]:
    group = int(problem.model.samples)
    yield "Samples under H0 and H1 are averages over many runs."
    if any(design.plan.from_lot for design in designs):
        yield "The stages draw from one lot without replacement, and draws is not used."
    elif group > 1:
        yield f"Here a sample is a group of {group:,} independent observations."
    else:
        yield "Observations are independent."
    if draws_from_lot(problem.model) and not all(design.plan.from_lot for design in designs):
        yield "sprt takes each observation from a fresh lot. To draw one lot down, use the rule staged."
    for design in designs:
        if design.plan.searched:
            beta = format_number(problem.beta or 0, 12)
            within = f"whose true errors are within alpha and a beta of {beta}"
            yield (
                f"Of all limits {within}, these take the fewest samples."
                if design.limit
                else f"Of all two-stage plans {within}, Simon's takes the fewest samples under H0."
            )
        accuracy = f"computed numerically, to a relative error of {format_number(design.relative_error, 1)}"
        subject = "Figures" if len(designs) == 1 else f"For {design.rule}, figures"
        yield f"{subject} are {'exact' if design.method == 'exact' else accuracy}."


def explain_plans(result: Designs[PlanDesign]) -> Iterator[RenderableType]:
    for design in result:
        yield from ("", heading(f"{design.rule}: {CRITERIA[design.rule].summary}"))
        yield facts(_stages_derivation(design) if design.stages else _sprt_derivation(design))


def _sprt_derivation(design: PlanDesign) -> Iterator[tuple[str, str]]:
    yield (
        "Why",
        (
            "Each sample adds its log L = ln f1(x) - ln f0(x). If it is never cut off, no test with errors "
            "as small takes fewer samples on average, under H0 or under H1 (Wald and Wolfowitz)."
        ),
    )
    if design.lines and design.limit:
        per_count = format_number(design.limit[1] / design.lines.reject, DIGITS)
        yield "log L", f"{per_count} (sum - {format_number(design.lines.slope, 8)} n), which gives the lines"
    if design.plan.searched:
        yield (
            "Limits",
            (
                "Both start at 0. In turn, each moves out just far enough for its own error, until neither "
                "has to move. No limit nearer to 0 keeps both errors."
            ),
        )
    yield (
        "Errors",
        (
            "From a sum s, the chance of deciding H1 obeys P(s) = P[the next sum reaches the upper limit] + "
            "E[P(next sum); it reaches neither]. That is solved under each law, and the figure is P(0)."
        ),
    )
    yield (
        "Samples",
        "The mean number still to come obeys N(s) = 1 + E[N(next sum); it reaches neither limit].",
    )


def _stages_derivation(design: PlanDesign) -> Iterator[tuple[str, str]]:
    assert design.stages
    if design.plan.searched:
        yield (
            "Search",
            (
                "Among all sizes and cuts of two stages, of which the first stops only for H0, these keep "
                "alpha and beta with the least mean sample under H0."
            ),
        )
    yield (
        "Errors",
        (
            "The law of the sums that go on is carried from stage to stage. P_FA adds up each stage's chance "
            "of stopping for H1 under H0, and P_Miss its chance of stopping for H0 under H1."
        ),
    )
    for name, reached, mean in (
        ("Under H0", design.p_reached_h0, design.expected_samples_h0),
        ("Under H1", design.p_reached_h1, design.expected_samples_h1),
    ):
        if reached:
            terms = (f"{each.samples} * {figure(p)}" for each, p in zip(design.stages, reached, strict=True))
            yield name, f"the mean sample is {' + '.join(terms)} = {figure(mean, design.relative_error)}"


def plan_row(design: PlanDesign) -> dict[str, Any]:
    """Return the design as CSV cells. The stages are one cell, which a spec can take as it is."""
    fields = plain(design)
    lower, upper = fields.pop("limit") or (None, None)
    if design.stages:
        fields["stages"] = f"[{', '.join(map(_stage_text, design.stages))}]"
    del fields["p_reached_h0"], fields["p_reached_h1"]
    if not design.lines:
        del fields["lines"]
    return flattened({"rule": design.rule, "lower": lower, "upper": upper} | fields)


def _stage_text(stage: Stage) -> str:
    given = (f"{key}: {format_number(value)}" for key, value in vars(stage).items() if value is not None)
    return f"{{{', '.join(given)}}}"
