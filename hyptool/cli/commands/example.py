from typing import Annotated

import typer

from hyptool.cli.options import Output, command_app
from hyptool.cli.reporting import write_text

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool example
  hyptool example smoke > smoke.yaml
  hyptool example die | hyptool design -
"""


@app.command(epilog=EXAMPLES)
def example(
    name: Annotated[str | None, typer.Argument(metavar="NAME", hidden=True)] = None,
    output: Output = None,
) -> None:
    """List the example specs, or print one.

    NAME is the example to print. Without it, all are listed.
    """
    from hyptool.api.example import example

    write_text(example(name), output)
