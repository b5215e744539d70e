"""What the report on actions adds when their figures are counted on a file."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from hyptool.decision.design import Designs
from hyptool.decision.empirical.band_design import BandDesign
from hyptool.report.designs.choices import render_choices
from hyptool.report.notation import figure, money
from hyptool.report.terminal import Grid, facts, heading, line


def render_bands(result: Designs[Any]) -> Iterator[RenderableType]:
    return render_choices(result, _on_the_file)


def _on_the_file(design: BandDesign) -> Iterator[RenderableType]:
    rows = [
        [name, *(f"{counts[name]:,}" for counts in design.counts.values()), money(cost)]
        for name, cost in design.action_costs.items()
    ]
    yield from ("", heading("On the file"), Grid(["Action", "H0 rows", "H1 rows", "Cost"], rows), "")
    totals, first = [("Total cost", money(design.total_cost))], design.table.choices[0]
    if design.money_caught is not None and design.money_lost is not None:
        totals += [
            ("Money caught", f"{money(design.money_caught)}, on the H1 rows kept from {first}"),
            ("Money lost", f"{money(design.money_lost)}, on the H1 rows left to {first}"),
        ]
    yield facts(totals)


def explain_bands(result: Designs[BandDesign]) -> Iterator[RenderableType]:
    for design in result:
        yield from ("", heading(f"How {design.rule} chooses"))
        if design.cuts is None:
            yield line(
                "An action's expected cost is (1 - score) * its cost under h0 + score * that under h1."
            )
        else:
            yield line(
                "The actions take bands of the score, in the order listed. The costs are means per row."
            )
        rows = sum(sum(counts.values()) for counts in design.counts.values())
        always = design.table.costs_if_always_chosen()
        cells = [
            [name, figure(float(fixed)), figure(part / rows)]
            for (name, part), fixed in zip(design.action_costs.items(), always, strict=True)
        ]
        total = ["in all", "", figure(design.expected_cost)]
        yield ""
        yield Grid(["Action", "Cost if always chosen", "Its part of the rule's cost"], [*cells, total])
