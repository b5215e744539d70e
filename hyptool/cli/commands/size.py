from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, PErr, Plot, Power, Rule, Set, Spec, command_app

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
    power: Power = None,
    p_err: PErr = None,
    for_: Annotated[
        str | None,
        typer.Option(
            "--for", metavar="KEY", help="What to find: a name of the spec's let. Default: samples."
        ),
    ] = None,
    rule: Rule = None,
    settings: Set = None,
    plot: Plot = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """Find how many observations are enough.

    SPEC is a YAML file, or - for stdin. The rule is its only one, if it has just one. Otherwise --power uses
    significance (with a tail) or neyman-pearson, and --p-err uses map (with priors) or ml.
    """
    from hyptool.api.size import size
    from hyptool.cli.reporting import deliver
    from hyptool.report.vary import size as report

    result = size(spec, power, p_err, rule, settings or (), for_)
    if plot:
        report.plot(result, plot)
    deliver(result, format, output, report.render, report.rows)
