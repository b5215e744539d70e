"""The design report: the problem, the rules side by side, and what their figures mean."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design, Designs
from hyptool.numerics.numbers import format_number
from hyptool.report.designs.boundaries import Boundaries, coin_sentences, shortening_notes
from hyptool.report.notation import FIGURE_TITLES, false_alarms, figure, money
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
WEIGHED = ("p_err", "expected_cost")  # the figures that move to a table of their own, if one is too wide
Rows = Sequence[tuple[str, Design]]  # each design after the name of its row


def render_binary(result: Designs[Design]) -> Iterator[RenderableType]:
    rows = [
        (name, each)
        for design in result.designs
        for name, each in ((design.rule, design), ("  no coin", design.without_coin))
        if each
    ]
    written = [Boundaries.of(design) for _, design in rows]
    yield ""
    yield _Rules(rows, written)
    for (_, design), boundaries in zip(rows, written, strict=True):
        for sentence in coin_sentences(design, boundaries):
            yield line(f"The coin of {design.rule}: alarm {sentence}.")
    yield from map(line, least_favourable(result.designs))
    if any(design.statistic == "llr" for design in result.designs):
        from hyptool.report.designs.llr_meaning import render_meaning

        yield from render_meaning(result.problem.model, rows)
    if any(CRITERIA[design.rule].own_key for design in result.designs):
        yield from ("", *_alarms(rows))
    waits = partial(_waits, unit=result.problem.alpha_unit, rate_unit=result.problem.rate_unit)
    for section in (_counts, _money, _lookalikes, _costs, waits):
        if parts := list(section(rows)):
            yield from ("", *parts)
    yield ""
    yield from (line(note, "dim") for note in shortening_notes(written))
    yield from map(assumption, _notes(result))


class _Rules:
    """The rules with their figures: in one table if no region has to wrap, and otherwise in two."""

    def __init__(self, rows: Rows, written: Sequence[Boundaries]) -> None:
        self.rows = rows
        self.regions = [
            "\n".join(alarm_lines(design, boundaries))
            for (_, design), boundaries in zip(rows, written, strict=True)
        ]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shown = [
            key for key in FIGURE_TITLES if any(getattr(design, key) is not None for _, design in self.rows)
        ]
        weighed = [key for key in shown if key in WEIGHED]
        whole = self._with_regions(shown)
        if whole.fits_unwrapped(options.max_width) or not weighed:
            yield whole
            return
        yield self._with_regions([key for key in shown if key not in WEIGHED])
        yield from (
            "",
            Grid(["Rule", *(FIGURE_TITLES[key] for key in weighed)], _figure_rows(self.rows, weighed)),
        )

    def _with_regions(self, keys: Sequence[str]) -> Grid:
        cells = [
            [name, region, *self._figures(design, keys)]
            for (name, design), region in zip(self.rows, self.regions, strict=True)
        ]
        return Grid(["Rule", "Alarm when", *(FIGURE_TITLES[key] for key in keys)], cells, 2)

    @staticmethod
    def _figures(design: Design, keys: Sequence[str]) -> list[str]:
        figures = {key: figure(getattr(design, key), design.relative_error) for key in keys}
        if design.method == "bound" and "p_fa" in figures:
            figures["p_fa"] = f"<= {figures['p_fa']}"
        return list(figures.values())


def alarm_lines(design: Design, boundaries: Boundaries) -> list[str]:
    """Return the lines of the cell `Alarm when`."""
    if not design.randomize:
        return boundaries.lines(design.reject)
    return [*boundaries.lines(design.reject), "or by a coin"] if design.reject else ["by a coin"]


def least_favourable(designs: Sequence[Design]) -> Iterator[str]:
    for design in designs:
        if prior := design.least_favourable_prior:
            h0, h1 = (figure(p, design.relative_error) for p in (prior.h0, prior.h1))
            yield f"The least favourable prior of {design.rule}: P(H0) = {h0}, P(H1) = {h1}."


def _figure_rows(rows: Rows, keys: Collection[str]) -> list[list[str]]:
    """Return each design's name, followed by its figures under these keys."""
    return [
        [name, *(figure(getattr(design, key), design.relative_error) for key in keys)]
        for name, design in rows
    ]


def _alarms(rows: Rows) -> Iterator[RenderableType]:
    titles = {"power": "Recall (power)", "precision": "Precision", "p_alarm": "P[alarm]"}
    yield heading("What the alarms hold")
    yield Grid(["Rule", *titles.values()], _figure_rows(rows, titles))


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
        yield Grid(["Rule", "False alarms", "P_FA within", "Misses", "P_Miss within"], counted)


def _money(rows: Rows) -> Iterator[RenderableType]:
    priced = []
    for name, design in rows:
        caught, lost, total = design.money_caught, design.money_lost, design.total_cost
        if caught is not None and lost is not None and total is not None:
            priced.append([name, *map(money, (caught, lost, total - lost, total))])
    if priced:
        yield heading("Money on the file")
        yield Grid(["Rule", "Caught", "Lost to misses", "False alarms", "Total cost"], priced)


def _lookalikes(rows: Rows) -> Iterator[RenderableType]:
    if all(design.p_alarm_and_h0 is None for _, design in rows):
        return
    yield heading("Three things that sound alike")
    yield facts(LOOKALIKES.values())
    yield ""
    yield Grid(["Rule", *(title for title, _ in LOOKALIKES.values())], _figure_rows(rows, LOOKALIKES))


def _costs(rows: Rows) -> Iterator[RenderableType]:
    priced = [(name, design.cost_pmf, design.relative_error) for name, design in rows if design.cost_pmf]
    if priced:
        yield heading("What one decision costs")
        header = ["Rule", *(f"P[cost = {format_number(outcome.cost, 12)}]" for outcome in priced[0][1])]
        yield Grid(
            header, [[name, *(figure(outcome.p, error) for outcome in pmf)] for name, pmf, error in priced]
        )


def _waits(rows: Rows, unit: str | None, rate_unit: str) -> Iterator[RenderableType]:
    waits = [
        (name, false_alarms(wait, unit, rate_unit))
        for name, each in rows
        if (wait := each.seconds_between_false_alarms) is not None
    ]
    if waits:
        yield heading("In time, on average while H0 holds")
        yield facts(waits)


def statistic_notes(designs: Iterable[Any]) -> Iterator[str]:
    """Yield the meaning of each statistic that these designs decide on."""
    used = {design.statistic for design in designs}
    return (text for name, text in STATISTICS.items() if name in used)


def accuracy_note(designs: Sequence[BaseDesign], total: int) -> str:
    """Return the sentence on the accuracy of some of `total` designs, which share a method."""
    method, rules = designs[0].method, ", ".join(design.rule for design in designs)
    subject = "Figures are" if len(designs) == total else f"For {rules}, figures are"
    error = max(design.relative_error for design in designs)
    is_rough = method == "numerical" or error > 1e-9
    accuracy = f", to a relative error of {format_number(error, 1)}" if is_rough else ""
    return f"{subject} {METHODS[method]}{accuracy}."


def skipped_notes(result: Designs[Any]) -> Iterator[str]:
    if result.skipped:
        lacking = "; ".join(f"{rule} ({', '.join(keys)})" for rule, keys in result.skipped.items())
        yield f"Skipped for lack of keys: {lacking}."


def _notes(result: Designs[Design]) -> Iterator[str]:
    designs = result.designs
    if all(design.p_alarm_and_h0 is None for design in designs):
        needs = "priors" if any(design.power is not None for design in designs) else "h1 and priors"
        yield f"P_FA is P[alarm | H0]. For P[alarm and H0] and P[H0 | alarm], add {needs}."
    yield from result.notes
    yield from statistic_notes(designs)
    for method in dict.fromkeys(design.method for design in designs):
        yield accuracy_note([design for design in designs if design.method == method], len(designs))
    if any(design.log_threshold is not None for design in designs):
        has_constraint = any(CRITERIA[design.rule].constraint for design in designs)
        exception = ", unless a rule needs part of them to meet its goal" if has_constraint else ""
        yield f"Ties in L = f1/f0 go to H0{exception}."
    if any(CRITERIA[design.rule].is_significance_test and design.method != "empirical" for design in designs):
        yield "A p-value equal to alpha raises the alarm."
    yield from skipped_notes(result)
