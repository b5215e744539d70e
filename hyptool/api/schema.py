"""`hyptool.schema`."""

from hyptool.spec.json_schema import Schema, spec_schema


def schema() -> Schema:
    """The JSON Schema of a spec, for editors. It knows keys and keywords in lower case only."""
    return spec_schema()
