from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, Plot, Set, Spec, command_app

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool size smoke.yaml --p-err 1e-6
  hyptool size smoke.yaml --set alpha=0.1% --power 99%
  hyptool example ttest | hyptool size - --for n
  hyptool size die.yaml --set 'h0=bernoulli(1/6)' --set 'h1=bernoulli(1/3)' \\
      --power 0.8 --plot size.png
"""


@app.command(epilog=EXAMPLES)
def size(
    spec: Spec,
    power: Annotated[
        str | None,
        typer.Option(
            "--power", metavar="P", help="The least chance of an alarm under H1. Default: 1 - beta."
        ),
    ] = None,
    p_err: Annotated[
        str | None, typer.Option("--p-err", metavar="E", help="The greatest chance of either error.")
    ] = None,
    for_: Annotated[
        str | None,
        typer.Option(
            "--for", metavar="NAME", help="A whole-number name of let, to vary in place of samples."
        ),
    ] = None,
    rule: Annotated[
        str | None,
        typer.Option(
            "--rule",
            metavar="RULE",
            help="Default: the spec's single rule. Else significance (with a tail) or neyman-pearson "
            "for --power, and map (with priors) or ml for --p-err.",
        ),
    ] = None,
    settings: Set = None,
    plot: Plot = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """Find how many observations are enough."""
    from hyptool.api.size import size
    from hyptool.cli.reporting import deliver
    from hyptool.report import size as report

    result = size(spec, power, p_err, rule, settings or (), for_)
    if plot:
        report.plot(result, plot)
    deliver(result, format, output, report.render, report.rows)
