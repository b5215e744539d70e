from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, PErr, Plot, Power, Rule, Set, Spec, command_app

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool example cfar | hyptool solve - --for snr --power 0.9
  hyptool solve smoke.yaml --for h1.mean --p-err 1% --between 0:
  hyptool solve plan.yaml --for h0.p --target p_fa=0.05 --plot plan.png
"""


@app.command(epilog=EXAMPLES)
def solve(
    spec: Spec,
    for_: Annotated[
        str,
        typer.Option(
            "--for", metavar="KEY", help="What to find: a name of the spec's let, or a key such as h1.mean."
        ),
    ],
    power: Power = None,
    p_err: PErr = None,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="FIELD=VALUE", help="Another target: any figure, as in p_fa=1e-6."),
    ] = None,
    between: Annotated[
        str | None,
        typer.Option("--between", metavar="LOW:HIGH", help="Look only here. Either end may be left out."),
    ] = None,
    rule: Rule = None,
    settings: Set = None,
    plot: Plot = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """Find the value in a spec that meets a target.

    SPEC is a YAML file, or - for stdin. Of several solutions, the answer is the one nearest to the spec's
    own value. The rule is chosen as in size.
    """
    from hyptool.api.solve import solve
    from hyptool.cli.reporting import deliver
    from hyptool.report.vary import solve as report

    result = solve(spec, for_, power, p_err, target, between, rule, settings or ())
    if plot:
        report.plot(result, plot)
    deliver(result, format, output, report.render, report.rows)
