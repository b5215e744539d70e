from hyptool.cli.options import Output, command_app
from hyptool.cli.reporting import write_text
from hyptool.report.serial import to_json

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool schema > hyptool.schema.json
  Then start a spec with: # yaml-language-server: $schema=hyptool.schema.json
"""


@app.command(epilog=EXAMPLES)
def schema(output: Output = None) -> None:
    """Print the JSON Schema of a spec, for editors."""
    from hyptool.api.schema import schema

    write_text(to_json(schema()), output)
