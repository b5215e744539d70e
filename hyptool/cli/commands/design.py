from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, Plot, Rules, Set, Spec, command_app, protect_spec

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool example smoke | hyptool design -
  hyptool design smoke.yaml --rule min-cost --explain
  hyptool design smoke.yaml --set h1.mean=6 --set alpha=1% --format json
"""


@app.command(epilog=EXAMPLES)
def design(
    spec: Spec,
    rule: Rules = None,
    settings: Set = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the derivation of each rule.")] = False,
    plot: Plot = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """Find the optimal rules for a spec, and their errors."""
    from hyptool.api.design import design
    from hyptool.cli.reporting import deliver

    protect_spec(spec, output, plot)
    result = design(spec, rule, settings or ())
    deliver(result, format, output, lambda result: [])
