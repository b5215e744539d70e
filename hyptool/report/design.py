"""The design report: the problem, the rules side by side, and what their figures mean."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design, Designs
from hyptool.numerics.numbers import format_number
from hyptool.report.notation import coin_sentences, duration, figure, money, region_lines
from hyptool.report.terminal import Grid, assumption, facts, heading, line

METHODS = {
    "exact": "exact",
    "numerical": "computed numerically",
    "simulated": "simulated, with a fixed seed",
    "bound": "worst cases over all laws with these moments (Chebyshev, Cantelli)",
    "clt": "approximate: the statistic is treated as normal (central limit theorem)",
    "empirical": "in-sample: counted on the file",
}
STATISTICS = {
    "mean": "mean is the average of the observations.",
    "sum": "sum is the total of the observations.",
    "saving": "saving is the row's own score * miss - (1 - score) * false_alarm.",
    "llr": "llr is the natural log of L = f1/f0, summed over the observations and features.",
}
LOOKALIKES = {
    "p_fa": ("P[alarm | H0]", "Of the cases where H0 is true, the share that alarm: P_FA."),
    "p_alarm_and_h0": ("P[alarm and H0]", "Of all cases, the share that are false alarms."),
    "p_h0_given_alarm": ("P[H0 | alarm]", "Of the alarms, the share that are false."),
}
Rows = Sequence[tuple[str, Design]]


def render_binary(result: Designs[Design]) -> Iterator[RenderableType]:
    rows = [
        (name, each)
        for design in result.designs
        for name, each in ((design.rule, design), ("  no coin", design.without_coin))
        if each
    ]
    yield ""
    yield _rules(rows)
    for design in result.designs:
        for sentence in coin_sentences(design):
            yield line(f"The coin of {design.rule}: alarm {sentence}.")
    if any(CRITERIA[design.rule].own_key for design in result.designs):
        yield from ("", *_alarms(rows))
    for section in (_counts, _money, _lookalikes, _costs, _waits):
        if parts := list(section(rows)):
            yield from ("", *parts)
    yield ""
    yield from map(assumption, _notes(result))


def _rules(rows: Rows) -> Grid:
    titles = {"p_fa": "P_FA", "p_miss": "P_Miss", "p_err": "P_ERR", "expected_cost": "Exp. cost"}
    shown = [key for key in titles if any(getattr(design, key) is not None for _, design in rows)]

    def cells(name: str, design: Design) -> list[str]:
        region = region_lines(design.reject, design)
        if design.randomize:
            region = [*region, "or by a coin"] if design.reject else ["by a coin"]
        figures = [figure(getattr(design, key), design.relative_error) for key in shown]
        if design.method == "bound":
            figures[0] = f"<= {figures[0]}"
        return [name, "\n".join(region), *figures]

    return Grid(["Rule", "Alarm when", *(titles[key] for key in shown)], [cells(*row) for row in rows], 2)


def _alarms(rows: Rows) -> Iterator[RenderableType]:
    titles = {"power": "Recall (power)", "precision": "Precision", "p_alarm": "P[alarm]"}
    figures = [
        [name, *(figure(getattr(each, key), each.relative_error) for key in titles)] for name, each in rows
    ]
    yield heading("What the alarms hold")
    yield Grid(["Rule", *titles.values()], figures)


def _counts(rows: Rows) -> Iterator[RenderableType]:
    def span(interval: tuple[float, float] | None) -> str:
        return " to ".join(format_number(end, 3) for end in interval) if interval else "-"

    counted = [
        [
            name,
            f"{counts.false_alarms:,} of {counts.h0:,}",
            span(design.p_fa_interval),
            "-" if counts.misses is None else f"{counts.misses:,} of {counts.h1:,}",
            span(design.p_miss_interval),
        ]
        for name, design in rows
        if (counts := design.counts)
    ]
    if counted:
        yield heading("Counts on the file, with Clopper-Pearson intervals")
        yield Grid(["Rule", "False alarms", "P_FA", "Misses", "P_Miss"], counted)


def _money(rows: Rows) -> Iterator[RenderableType]:
    priced = [
        [
            name,
            *map(
                money,
                (each.money_caught, each.money_lost, each.total_cost - each.money_lost, each.total_cost),
            ),
        ]
        for name, each in rows
        if each.total_cost is not None and each.money_caught is not None and each.money_lost is not None
    ]
    if priced:
        yield heading("Money on the file")
        yield Grid(["Rule", "Caught", "Lost to misses", "False alarms", "Total cost"], priced)


def _lookalikes(rows: Rows) -> Iterator[RenderableType]:
    yield heading("Three things that sound alike")
    if all(design.p_alarm_and_h0 is None for _, design in rows):
        needs = {"p_alarm_and_h0": " It needs priors.", "p_h0_given_alarm": " It needs h1 and priors."}
        if any(design.p_miss is not None for _, design in rows):
            needs["p_h0_given_alarm"] = needs["p_alarm_and_h0"]
        yield facts((title, meaning + needs.get(key, "")) for key, (title, meaning) in LOOKALIKES.items())
        return
    figures = [
        [name, *(figure(getattr(each, key), each.relative_error) for key in LOOKALIKES)]
        for name, each in rows
    ]
    yield facts(LOOKALIKES.values())
    yield ""
    yield Grid(["Rule", *(title for title, _ in LOOKALIKES.values())], figures)


def _costs(rows: Rows) -> Iterator[RenderableType]:
    priced = [(name, design.cost_pmf, design.relative_error) for name, design in rows if design.cost_pmf]
    if priced:
        yield heading("What one decision costs")
        header = ["Rule", *(f"P[cost = {format_number(outcome.cost, 12)}]" for outcome in priced[0][1])]
        yield Grid(
            header, [[name, *(figure(outcome.p, error) for outcome in pmf)] for name, pmf, error in priced]
        )


def _waits(rows: Rows) -> Iterator[RenderableType]:
    waits = [
        (name, duration(wait))
        for name, each in rows
        if (wait := each.seconds_between_false_alarms) is not None
    ]
    if waits:
        yield heading("A false alarm comes, on average while H0 holds")
        yield facts(waits)


def _notes(result: Designs[Design]) -> Iterator[str]:
    designs = result.designs
    yield from result.notes
    yield from (STATISTICS[name] for name in STATISTICS if any(each.statistic == name for each in designs))
    for method in dict.fromkeys(design.method for design in designs):
        using = [design for design in designs if design.method == method]
        subject = (
            "Figures are"
            if len(using) == len(designs)
            else f"For {', '.join(d.rule for d in using)}, figures are"
        )
        error = max(design.relative_error for design in using)
        accuracy = (
            f", to a relative error of {format_number(error, 1)}"
            if method == "numerical" or error > 1e-9
            else ""
        )
        yield f"{subject} {METHODS[method]}{accuracy}."
    if any(design.log_threshold is not None for design in designs):
        shared = any(CRITERIA[design.rule].constraint for design in designs)
        yield "Ties in L = f1/f0 go to H0" + (
            ", unless a rule needs part of them to meet its goal." if shared else "."
        )
    if any(CRITERIA[design.rule].is_significance_test and design.method != "empirical" for design in designs):
        yield "A p-value equal to alpha raises the alarm."
    if result.skipped:
        lacking = "; ".join(f"{rule} ({', '.join(keys)})" for rule, keys in result.skipped.items())
        yield f"Skipped for lack of keys: {lacking}."
