from typing import Annotated

import typer

from hyptool.cli.options import Format, Level, Output, Rules, Seed, Set, Spec, command_app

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
    seed: Seed = "0",
    level: Level = "0.999",
    format: Format = None,
    output: Output = None,
) -> None:
    """Check a design's errors against random observations.

    SPEC is a YAML file, or - for stdin.
    """
    from hyptool.api.simulate import simulate
    from hyptool.cli.reporting import deliver
    from hyptool.report import simulate as report

    result = simulate(spec, trials, rule, settings or (), seed, level)
    deliver(result, format, output, report.render, report.rows)
