"""A rule written as a spec of its own.

Saved rules outlive releases. So the text uses only the documented keys, every number is written as the
shortest decimal that reads back to the same double, and nothing has to be designed again to apply it.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import yaml

from hyptool.decision.applied import applied_rule
from hyptool.decision.problem import Problem
from hyptool.decision.rule import Rule
from hyptool.decision.vocabulary import Priors
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import LARGEST
from hyptool.probability.family import family, family_names
from hyptool.probability.region import Interval, Label, Piece, region_text
from hyptool.spec.data import DATA_KEYS
from hyptool.spec.keys import KEYS
from hyptool.spec.law_forms import NO_TEXT_FORM, as_mapping, is_law
from hyptool.spec.reader import LARGEST_FILE, ParsedSpec, read_problem
from hyptool.spec.tree import Node, from_python, one_of
from hyptool.spec.yaml_text import parse_yaml

_PLAIN = re.compile(r"[-+.\w](?: ?[-+.\w%/<>=])*|\w[\w.]*\([-+.,=/% \w]*\)", re.ASCII)


class _Dumper(yaml.SafeDumper):
    """To a spec every value is text, so 0.05 and yes need no quotes."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if _PLAIN.fullmatch(text) and "  " not in text else '"'
    ),
)


def saved_text(problem: Problem, rule: Rule, comments: Iterable[str]) -> str:
    """The problem's own spec, with the rule's region given in place of the rules to design."""
    assert isinstance(problem.written, Node)
    fields = problem.written.fields(KEYS, "")
    spec = {
        key: _plain(node)
        for key, node in fields.items()
        if key not in ("data", "rule", "randomize", "reject")
    }
    spec |= _data_without_scores(problem, fields)
    rule = rule._replace(reject=tuple(map(_with_finite_ends, rule.reject)))
    spec |= {"rule": "given", "reject": _as_reject(rule)}
    text = _as_yaml(spec, comments)
    with located("the saved rule would not open"):
        _check(text, problem, rule)
    return text


def text_with_keys(problem: Problem, keys: Mapping[str, Any], comments: Iterable[str]) -> str:
    """Return the problem's own spec with these keys replaced. A key whose value is None is dropped."""
    assert isinstance(problem.written, Node)
    fields = problem.written.fields(KEYS, "")
    spec = {key: _plain(node) for key, node in fields.items() if key not in (*keys, "data")}
    spec |= _data_without_scores(problem, fields)
    for key, value in keys.items():
        if key == "data":  # these are added to its other keys
            spec[key] |= _plain(from_python(value, key))
        elif isinstance(value, Rule):
            spec[key] = _as_reject(value._replace(reject=tuple(map(_with_finite_ends, value.reject))))
        elif value is not None:
            spec[key] = _plain(from_python(value, key))
    text = _as_yaml(spec, comments)
    with located("the saved rule would not open"):
        _read_back(text)
    return text


def _data_without_scores(problem: Problem, fields: Mapping[str, Node]) -> dict[str, Any]:
    """Return the key `data` as a saved rule keeps it, or nothing if the spec has none."""
    if not (saved := problem.model.saved_data()):
        return {}
    data = fields["data"].fields(DATA_KEYS, "")
    return {"data": saved | {key: data[key].text() for key in ("sheet", "decimal") if key in data}}


def _as_reject(rule: Rule) -> list[str] | str:
    labels = [piece.value for piece in rule.reject if isinstance(piece, Label)]
    return labels if rule.labels else region_text(rule.reject, rule.statistic)


def _as_yaml(spec: Mapping[str, Any], comments: Iterable[str]) -> str:
    ordered = {key: spec[key] for key in KEYS if key in spec}
    body = yaml.dump(ordered, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
    body = re.sub(r"(?m)^( *(?:- )*)(.*)", lambda line: line[1] + _kept_spaces(line[2]), body)
    return "".join(f"# {comment}\n" for comment in comments) + body


def _with_finite_ends(piece: Piece) -> Piece:
    """The same doubles. As text, `llr > -inf` would mean always, and so take in an llr of -inf."""
    if isinstance(piece, Interval) and piece.low is not None and math.isinf(piece.low):
        piece = replace(piece, low=math.copysign(LARGEST, piece.low), low_closed=piece.low < 0)
    if isinstance(piece, Interval) and piece.high is not None and math.isinf(piece.high):
        piece = replace(piece, high=math.copysign(LARGEST, piece.high), high_closed=piece.high > 0)
    return piece


def _kept_spaces(line: str) -> str:
    """The reader joins runs of spaces, even within quotes."""
    return re.sub(r"(?<= ) |\xa0", lambda space: f"\\x{ord(space[0]):x}", line)


def _plain(node: Node) -> Any:
    value = node.value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in _in_force(node).items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, str | Fraction):
        return str(value)
    if hasattr(value, "tolist"):
        return _plain(from_python(value.tolist(), node.origin))
    if not is_law(node):
        node.fail(NO_TEXT_FORM)
    return _plain(as_mapping(node))


def _in_force(node: Node) -> dict[str, Node]:
    """Without what a setting has displaced, as `var` displaces `sd`."""
    entries = node.entries("")
    fields = {key.lower(): item for key, item in entries.items()}
    ways: list[tuple[str, ...]] = [Priors._fields] if node.key.lower() == "priors" else []
    if "dist" in fields and (name := str(fields["dist"].value).lower()) in family_names():
        ways += [(parameter.name, *parameter.alternatives) for parameter in family(name).parameters]
    displaced = {name for names in ways for name in set(names) - set(one_of(fields, names))}
    return {key: item for key, item in entries.items() if key.lower() not in displaced}


def _read_back(text: str) -> Problem:
    if len(text.encode()) > LARGEST_FILE:
        raise HyptoolError(f"it is over the limit of {LARGEST_FILE >> 20} MB for a spec.")
    return read_problem(ParsedSpec(parse_yaml(text, "rule"), "rule", Path(), {}))


def _check(text: str, problem: Problem, rule: Rule) -> None:
    again = _read_back(text)
    read = applied_rule(again, "given")
    if (read.statistic, read.reject, again.model.columns) != (
        rule.statistic,
        rule.reject,
        problem.model.columns,
    ):
        raise HyptoolError("a name in it reads back differently. Give its columns and labels plainer names.")
