"""`pvalue` and `decide` where each row has its own null or costs, a filter, or a choice of actions."""

from functools import partial

from benchmarks.inputs import name_of, table
from benchmarks.tabled import command_and_function

SMALL, LARGE = 20_000, 2_000_000
TWO = {"h0": "normal(0, 1)", "h1": "normal(3.5, 1)", "priors": {"h1": 0.02}, "rule": "min-cost"}
ACTIONS = {"ignore": {"h1": 60}, "review": {"h0": 3, "h1": 3}, "alarm": {"h0": 15}}


def on_scan(function, name, peer, spec=None, **options):
    for rows in (SMALL, LARGE):
        label, peers = f"{name}, {rows:,} rows", {"Polars": f"{peer}(rows)"}
        yield from command_and_function(
            function,
            label,
            name_of(rows),
            partial(table, rows),
            "decisions",
            peers,
            spec,
            column="z",
            **options,
        )


# The column chr stands in for degrees of freedom, and p for an amount.
JOBS = [
    *on_scan("pvalue", "with a null for each row", "own_nulls", null="t(chr)", tail="two"),
    *on_scan("pvalue", "with where", "filtered", null="normal(0, 1)", tail="two", where="chr<=11"),
    *on_scan("decide", "with actions", "actions", {**TWO, "actions": ACTIONS}),
    *on_scan(
        "decide", "with amounts", "own_costs", {**TWO, "costs": {"false_alarm": 1, "miss": "20 + 100 * p"}}
    ),
]
