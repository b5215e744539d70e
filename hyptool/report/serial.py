"""Results as JSON and CSV. A result is a dataclass; fields with `repr=False` stay out of both."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from typing import Any

from hyptool.numerics.numbers import Positive, format_number
from hyptool.report.text import inert_cell, with_options


def plain(value: Any) -> Any:
    """The value as dictionaries, lists and scalars."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.repr}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return with_options(value)
    return value.tolist() if hasattr(value, "tolist") else value


def to_json(value: Any) -> str:
    return _json(plain(value), "") + "\n"


def _json(value: Any, indent: str) -> str:
    """The standard encoder cannot write a number below the smallest double."""
    if isinstance(value, float | Fraction):
        finite = math.isfinite(value) or (isinstance(value, Positive) and value.beyond_doubles())
        return format_number(value) if finite else "null" if math.isnan(value) else f'"{value}"'
    if not isinstance(value, dict | list):
        return json.dumps(value)
    inner = indent + "  "
    if isinstance(value, dict):
        (start, end), children = "{}", list(value.values())
        items = [f"{json.dumps(key)}: {_json(item, inner)}" for key, item in value.items()]
    else:
        (start, end), children = "[]", value
        items = [_json(item, inner) for item in value]
    if any(isinstance(child, dict | list) for child in children):
        return f"{start}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{end}"
    return start + ", ".join(items) + end


def flattened(value: Any, prefix: str = "") -> dict[str, Any]:
    """One row, with nested values under dotted names."""
    value = plain(value)
    if not isinstance(value, dict | list):
        return {prefix[:-1]: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: cell for key, item in items for name, cell in flattened(item, f"{prefix}{key}.").items()}


def to_csv(rows: Iterable[Mapping[str, Any]]) -> str:
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: 0 for row in cells for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(cells)
    return text.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return inert_cell(value) if isinstance(value, str) else format_number(value)
