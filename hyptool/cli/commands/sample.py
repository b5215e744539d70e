from collections.abc import Iterator
from contextlib import ExitStack
from itertools import starmap
from typing import Annotated

import typer

from hyptool.cli.options import Output, Seed, Set, Spec, command_app
from hyptool.cli.rows import Format, NoHeader

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool sample smoke.yaml --h0 95 --h1 5 -o trial.csv
  hyptool sample smoke.yaml --h1 9 | hyptool decide smoke.yaml --rule map
  hyptool sample sensor.yaml --count 10 --count clear=80
  hyptool sample ab.yaml | hyptool compare --arm arm --column x
  hyptool sample genes.yaml --h0 19000 --h1 1000 \\
      | hyptool pvalue --spec genes.yaml | hyptool bh --truth truth
"""


@app.command(epilog=EXAMPLES)
def sample(
    spec: Spec,
    h0: Annotated[str, typer.Option("--h0", metavar="N", help="Rows under H0, written first.")] = "0",
    h1: Annotated[str, typer.Option("--h1", metavar="N", help="Rows under H1.")] = "0",
    count: Annotated[
        list[str] | None,
        typer.Option(
            "--count",
            metavar="[NAME=]N",
            help="Rows under every hypothesis, or under the one named. Repeatable.",
        ),
    ] = None,
    settings: Set = None,
    seed: Seed = "0",
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
) -> None:
    """Draw random rows from a spec, each with its true hypothesis.

    SPEC is a YAML file, or - for stdin. With arms, the default is one whole experiment under H1.
    """
    import numpy as np

    from hyptool.numerics.exact import Array
    from hyptool.pipelines.simulate.sampling import Sampler, truth_name
    from hyptool.progress import progress
    from hyptool.spec.reader import load
    from hyptool.tables.bytes.digits import MOST_DIGITS
    from hyptool.tables.write.columns import Column, Numbers, Words
    from hyptool.tables.write.writer import write_table

    sampler = Sampler(load(spec, settings or ()), h0, h1, seed, count or ())

    def columns(hypothesis: int, values: dict[str, Array]) -> dict[str, Column]:
        advance(rows := len(next(iter(values.values()))))
        block: dict[str, Column] = {
            truth_name(list(values)): Words(np.full(rows, hypothesis), sampler.truths)
        }
        for name, x in values.items():
            labels = sampler.labels.get(name)
            block[name] = Words(x.astype(np.intp), labels) if labels else numbers(x)
        return block

    def numbers(x: Array) -> Numbers:
        """A beta's draws can crowd so near 1 that rounding would make them impossible."""
        crowded = np.flatnonzero((x < 1) & (x > 1 - 1e-15)).tolist()
        return Numbers(x, digits=MOST_DIGITS, exact={row: repr(float(x[row])) for row in crowded})

    def blocks() -> Iterator[dict[str, Column]]:
        yield from starmap(columns, sampler.blocks())
        bar.close()  # before a terminal shows the table

    with ExitStack() as bar:
        advance = bar.enter_context(progress("Drawing", sum(sampler.counts)))
        write_table(blocks(), format, output, not no_header)
