from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hyptool.cli.options import Format, Output, Plot, Rules, Set, Spec, command_app, output_option

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool example smoke | hyptool design -
  hyptool design smoke.yaml --rule min-cost --explain
  hyptool design smoke.yaml --set h1.mean=6 --set alpha=1% --format json
  hyptool design scores.yaml --rule neyman-pearson --save rule.yaml
"""


@app.command(epilog=EXAMPLES)
def design(
    spec: Spec,
    rule: Rules = None,
    settings: Set = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the derivation of each rule.")] = False,
    plot: Plot = None,
    save: Annotated[
        Path | None,
        output_option("--save", help="Write the rule as a spec that decide or monitor can apply alone."),
    ] = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """Find the optimal rules for a spec, and their errors.

    SPEC is a YAML file, or - for stdin. For one to start from, see: hyptool example
    """
    from hyptool.api.design import design
    from hyptool.cli.reporting import deliver, write_text
    from hyptool.progress import waiting
    from hyptool.report.designs.kinds import design_rows, plot_designs, render_designs

    with waiting("Designing"):
        result = design(spec, rule, settings or ())
    if save:
        from hyptool.api.save_rule import save_rule

        write_text(save_rule(result), save)
        if str(save) == "-":
            return
    if plot:
        plot_designs(result, plot)
    deliver(result, format, output, partial(render_designs, explain=explain), design_rows)
