from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, Rules, Set, Spec, command_app

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool simulate smoke.yaml
  hyptool simulate smoke.yaml --rule min-cost --trials 1e7 --seed 2
"""


@app.command(epilog=EXAMPLES)
def simulate(
    spec: Spec,
    trials: Annotated[
        str, typer.Option("--trials", metavar="N", help="Decisions under each hypothesis.")
    ] = "100000",
    rule: Rules = None,
    settings: Set = None,
    seed: Annotated[str, typer.Option("--seed", metavar="N", help="For the draws and the coins.")] = "0",
    level: Annotated[str, typer.Option("--level", metavar="L", help="Of the intervals.")] = "0.999",
    format: Format = None,
    output: Output = None,
) -> None:
    """Check a design's errors against random observations."""
    from hyptool.api.simulate import simulate
    from hyptool.cli.reporting import deliver
    from hyptool.report import simulate as report

    result = simulate(spec, trials, rule, settings or (), seed, level)
    deliver(result, format, output, report.render, report.rows)
