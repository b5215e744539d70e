import shutil
from typing import Annotated

import typer

from hyptool.cli.options import Output, Plot, Rules, Set, Spec, Vary, command_app
from hyptool.cli.rows import Format, NoHeader
from hyptool.errors import located

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool sweep smoke.yaml --vary h1.mean=1:10:91 --plot errors.png
  hyptool sweep smoke.yaml --vary samples=1,2,4 --vary alpha=1e-9:0.1:9:log
  hyptool sweep sampling.yaml --rule given --vary h1.successes=0:100:21
  hyptool sweep cfar.yaml --vary snr=0dB:20dB:41 --y p_miss --plot snr.png
  hyptool sweep smoke.yaml --hold --vary h1.mean=-4:12:17
"""


@app.command(epilog=EXAMPLES)
def sweep(
    spec: Spec,
    vary: Vary = None,
    hold: Annotated[
        bool,
        typer.Option(
            "--hold",
            help="Design each rule once, at the spec's own values, and only evaluate it at each point.",
        ),
    ] = False,
    rule: Rules = None,
    settings: Set = None,
    y: Annotated[
        list[str] | None,
        typer.Option(
            "--y",
            metavar="FIELD",
            help="The column that --plot draws and a terminal shows, such as power, p_err or delay. "
            "Repeatable, for a panel each. Default: what the rules aim at.",
        ),
    ] = None,
    plot: Plot = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
) -> None:
    """Tabulate each rule's errors as values of the spec vary.

    SPEC is a YAML file, or - for stdin. Give at least one --vary.
    """
    from hyptool.api.sweep import sweep
    from hyptool.report.text import note
    from hyptool.report.vary import sweep as report
    from hyptool.report.vary.sweep_fields import named_fields
    from hyptool.tables.write.writer import choose_format, write_table

    width = shutil.get_terminal_size().columns if choose_format(format, output) == "table" else None
    result = sweep(spec, vary or (), rule, settings or (), hold)
    with located("--y"):
        fields = named_fields(result, y or [])
    if plot:
        from hyptool.report.plots.sweep import plot_sweep

        plot_sweep(result, plot, fields)
    write_table(report.blocks(result, width, fields), format, output, not no_header)
    for sentence in report.notes(result):
        note(sentence)
