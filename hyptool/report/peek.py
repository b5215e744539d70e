"""The report and the plot of `peek`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyptool.errors import worded
from hyptool.numerics.numbers import format_number

if TYPE_CHECKING:
    from rich.console import RenderableType

    from hyptool.sequential.boundaries import Peek

MOST_ROWS = 30
STOPS = {"left": "z <= the boundary", "right": "z >= the boundary", "two": "|z| >= the boundary"}


def _tails(result: "Peek") -> str:
    return "two tails" if result.tail == "two" else f"{result.tail} tail"


def render(result: "Peek") -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, assumed_facts, assumption, heading, line

    shown: Sequence[int] = range(result.looks)
    if result.looks > MOST_ROWS:
        shown = [0, 1, 2, *(round(result.looks * tenth / 10) - 1 for tenth in range(1, 11))]
        shown = sorted(set(shown))

    def grid(columns: Mapping[str, Sequence[float]]) -> Grid:
        header = ["look", "time", *(name.replace("spending-", "spending\n") for name in columns)]
        rows = [
            [str(look + 1), format_number(result.times[look], 4)]
            + [format_number(column[look], 6) for column in columns.values()]
            for look in shown
        ]
        return Grid(header, rows, text_columns=0)

    alpha, count = format_number(result.alpha, 6), f"{result.looks:,} look{'s' * (result.looks > 1)}"
    yield assumption(f"{count} at a z statistic, alpha {alpha}, {_tails(result)}", "bold")
    yield line(
        f"Testing at {alpha} at every look has a true false-alarm rate of "
        f"{format_number(result.naive_alpha, 6)}. Each boundary below keeps it "
        f"{'at' if result.final else 'within'} {alpha}."
    )
    yield ""
    yield heading(f"As z: stop and reject when {STOPS[result.tail]}")
    yield grid(result.boundaries)
    yield ""
    yield heading("As nominal p: stop and reject when the ordinary p-value is at most")
    yield grid(result.nominal_p)
    yield ""
    if result.power and result.inflation and result.expected_h1:
        yield heading(f"Samples for a power of {format_number(result.power, 6)}, over a fixed test's")
        sizes = [
            [name, format_number(largest, 6), format_number(result.expected_h1[name], 6)]
            for name, largest in result.inflation.items()
        ]
        yield Grid(["boundary", "largest", "mean under H1"], sizes)
        yield ""
    notes = [
        ("Time", f"the share of {_whole(result)} seen so far"),
        ("Spending", "Lan-DeMets" + (", alpha/2 a side" if result.tail == "two" else "")),
        ("Method", "numerical integration; choose one boundary before the first look"),
    ]
    if result.planned is not None:
        notes.insert(1, ("Spent", _spent(result)))
    if result.power and result.tail == "two":
        notes.append(("Power", "the chance of rejecting on the side of the true effect"))
    if result.power and not result.final:
        notes.append(("Samples", "if the next look is the last, at the planned rows"))
    if len(shown) < result.looks:
        notes.append(("Shown", worded("{} of {}; `format='csv'` gives them all", len(shown), count)))
    yield assumed_facts(notes, but=["Shown"])
    for sentence in result.notes:
        yield from ("", line(sentence))


def _whole(result: "Peek") -> str:
    return "the data" if result.planned in (None, 1) else f"the {result.planned:,.15g} planned rows"


def _spent(result: "Peek") -> str:
    if result.final:
        return "all of alpha: the last look ends the test"
    each = ", ".join(f"{format_number(spent[-1], 6)} by {name}" for name, spent in result.alpha_spent.items())
    return f"{each}; the rest is kept for later looks"


def rows(result: "Peek") -> Iterator[dict[str, Any]]:
    columns = {"z": result.boundaries, "nominal_p": result.nominal_p, "alpha_spent": result.alpha_spent}
    sizes = {"inflation": result.inflation or {}, "expected_h1": result.expected_h1 or {}}
    of_whole_test = {f"{figure}.{name}": size for figure in sizes for name, size in sizes[figure].items()}
    for look, time in enumerate(result.times):
        of_look = {"look": look + 1, "time": time, "naive_alpha": result.naive_alpha_by_look[look]} | {
            f"{figure}.{name}": values[look] for figure in columns for name, values in columns[figure].items()
        }
        yield of_look | of_whole_test


def plot(result: "Peek", path: Path) -> None:
    from hyptool.report.plots.figure import figure
    from hyptool.report.plots.ticks import whole_ticks

    looks = range(1, result.looks + 1)
    marker = "o" if result.looks <= MOST_ROWS else ""
    with figure(path, width=11) as canvas:
        rates, limits = canvas.subplots(1, 2)
        rates.plot(looks, result.naive_alpha_by_look, "k", marker=marker, label="testing at alpha every time")
        for name, z in result.boundaries.items():
            style = "--" if name.startswith("spending") else "-"
            rates.plot(looks, result.alpha_spent[name], style, marker=marker, markersize=4)
            limits.plot(result.times, z, style, marker=marker, markersize=4, label=name)
        rates.axhline(result.alpha, color="grey", linestyle=":", label=f"alpha = {result.alpha:g}")
        rates.set(title="False alarms so far", xlabel="look", ylabel="probability under H0", ylim=(0, None))
        whole_ticks(rates.xaxis, 8)
        # Early O'Brien-Fleming boundaries are so high that they would flatten the rest.
        tallest = 3 * max(abs(z[-1]) for z in result.boundaries.values())
        low, high = limits.get_ylim()
        limits.set(xlabel=f"share of {_whole(result)} seen", ylabel="|z|" if result.tail == "two" else "z")
        limits.set(ylim=(max(low, -tallest), 0) if result.tail == "left" else (0, min(high, tallest)))
        limits.set(
            title=f"Boundaries that keep alpha, {_tails(result)}", xlim=(0, 1.03 * max(1, result.times[-1]))
        )
        canvas.legend(loc="outside lower center", ncols=3)
