from hyptool.cli.options import Output, Plot, ReportFormat, Rules, Set, Spec, Vary, command_app
from hyptool.cli.rows import Format, NoHeader
from hyptool.errors import HyptoolError

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool roc smoke.yaml
  hyptool roc smoke.yaml --set h1.mean=4 --plot roc.png
  hyptool roc cfar.yaml --vary snr=6dB:14dB:5 --plot family.png
  hyptool roc scores.yaml --format json | jq .auc
"""


@app.command(epilog=EXAMPLES)
def roc(
    spec: Spec,
    vary: Vary = None,
    rule: Rules = None,
    settings: Set = None,
    plot: Plot = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
) -> None:
    """Trace detections against false alarms: the ROC curve.

    SPEC is a YAML file, or - for stdin. With --vary there is a curve for each value. A terminal gets a
    chart, and a pipe or a file all the rows. --plot also marks each rule, or with --vary each --rule.
    """
    import numpy as np

    from hyptool.cli.reporting import deliver
    from hyptool.pipelines.vary.roc_curves import trace_curves
    from hyptool.report.serial import to_json
    from hyptool.report.text import note
    from hyptool.report.vary import roc as report
    from hyptool.spec.reader import open_spec
    from hyptool.tables.write.encoder import Encoder
    from hyptool.tables.write.writer import choose_format, write_table, writing

    chosen = choose_format(format, output)
    if rule and not plot:
        raise HyptoolError("--rule picks what --plot marks, and the curve is the same for all. Add --plot.")
    result = trace_curves(open_spec(spec, settings or (), rule), vary or None)
    if plot:
        from hyptool.report.plots.roc import plot_roc

        plot_roc(result, plot, with_rules=bool(rule or not vary))
    if chosen == ReportFormat.TABLE:
        deliver(result, ReportFormat.TABLE, output, report.render)
        return
    if chosen == ReportFormat.JSON:  # one object, but compressed by its extension as rows are
        with writing(Encoder(None, [], chosen), output) as write:
            write(np.frombuffer(to_json(report.document(result)).encode(), np.uint8))
    else:
        write_table(report.columns(result), format, output, not no_header)
    for sentence in report.notes(result):
        note(sentence)
