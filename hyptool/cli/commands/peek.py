from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, Plot, command_app

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool peek --looks 5 --alpha 0.05 --tail two
  hyptool peek --looks 5 --alpha 0.025 --tail right --power 0.9
  hyptool peek --times 0.3,0.6,1 --alpha 0.025 --tail right
  hyptool peek --times 5000,8000 --planned 10000 --tail two
  hyptool peek --looks 365 --tail two --format csv --plot daily.png
"""


@app.command(epilog=EXAMPLES)
def peek(
    tail: Annotated[str, typer.Option("--tail", metavar="TAIL", help="left, right or two.")],
    looks: Annotated[
        str | None, typer.Option("--looks", metavar="N", help="How often you will test, up to 1,000.")
    ] = None,
    alpha: Annotated[
        str, typer.Option("--alpha", metavar="P", help="The false-alarm rate to keep, over all looks.")
    ] = "0.05",
    times: Annotated[
        str | None,
        typer.Option(
            "--times",
            metavar="T1,T2,...",
            help="The share of the data at each look, ending in 1, or the sample sizes. Default: even steps.",
        ),
    ] = None,
    planned: Annotated[
        str | None,
        typer.Option(
            "--planned",
            metavar="N",
            help="For a test under way: the rows planned in all. --times are then the rows at each look "
            "so far, and a later look never moves an earlier boundary.",
        ),
    ] = None,
    final: Annotated[
        bool,
        typer.Option("--final", help="With --planned: the last look ends the test, and spends the rest."),
    ] = False,
    power: Annotated[
        str | None,
        typer.Option(
            "--power",
            metavar="P",
            help="Also give the largest and the mean sample that each boundary needs for this power, "
            "over a fixed test's.",
        ),
    ] = None,
    plot: Plot = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """Plan repeated looks at a test: their cost, and their boundaries.

    Give --looks or --times. It needs no spec and no data.
    """
    from hyptool.api.peek import peek
    from hyptool.cli.reporting import deliver
    from hyptool.report import peek as report

    result = peek(looks, tail=tail, alpha=alpha, times=times, planned=planned, final=final, power=power)
    if plot:
        report.plot(result, plot)
    deliver(result, format, output, report.render, report.rows)
