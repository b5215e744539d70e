from hyptool.cli.options import Output, Plot, ReportFormat, Set, Spec, command_app
from hyptool.cli.rows import Format, NoHeader

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool roc smoke.yaml
  hyptool roc smoke.yaml --set h1.mean=4 --plot roc.png
  hyptool roc scores.yaml --format json | jq .auc
"""


@app.command(epilog=EXAMPLES)
def roc(
    spec: Spec,
    settings: Set = None,
    plot: Plot = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
) -> None:
    """Trace detections against false alarms: the ROC curve.

    SPEC is a YAML file, or - for stdin.
    """
    import numpy as np

    from hyptool.api.roc import roc
    from hyptool.cli.reporting import deliver
    from hyptool.progress import waiting
    from hyptool.report import roc as report
    from hyptool.report.serial import plain, to_json
    from hyptool.report.text import note
    from hyptool.tables.write.encoder import Encoder
    from hyptool.tables.write.writer import choose_format, write_table, writing

    chosen = choose_format(format, output)
    with waiting("Tracing"):
        result = roc(spec, settings or ())
    if plot:
        from hyptool.report.plots.roc import plot_roc

        plot_roc(result, plot)
    if chosen == ReportFormat.TABLE:
        deliver(result, ReportFormat.TABLE, output, report.render)
        return
    if chosen == ReportFormat.JSON:  # one object, but compressed by its extension as rows are
        with writing(Encoder(None, [], chosen), output) as write:
            write(np.frombuffer(to_json(plain(result) | {"points": result.points}).encode(), np.uint8))
    else:
        write_table(report.columns(result), format, output, not no_header)
    for sentence in report.notes(result):
        note(sentence)
