"""From a file, stdin or a mapping to a checked problem."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hyptool.decision.criteria import CRITERIA, check_inputs
from hyptool.decision.problem import Model, Problem
from hyptool.decision.row_costs import ActionCosts
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.vocabulary import Priors, Tail
from hyptool.encoding import as_text, marked_encoding
from hyptool.errors import HyptoolError, argument, worded
from hyptool.files import check_outputs, note_input
from hyptool.numerics.exact import Exact, ParameterBatch, as_batch, as_floats
from hyptool.numerics.expressions import LONGEST
from hyptool.numerics.numbers import SECONDS, format_number, parse_level
from hyptool.probability.distribution import Hypothesis
from hyptool.probability.family import MOST_TRIALS, POSITIVE, Domain
from hyptool.probability.shares import MOST_ROUNDING, normalised
from hyptool.spec.choices import read_actions
from hyptool.spec.costs import read_costs
from hyptool.spec.keys import KEYS
from hyptool.spec.laws import read_law
from hyptool.spec.names import named_values, with_names
from hyptool.spec.overrides import Settings, with_settings
from hyptool.spec.streams import check_suits_streams, read_stream_keys
from hyptool.spec.tree import Node, from_python, one_of
from hyptool.spec.yaml_text import parse_yaml

Spec: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
LARGEST_FILE = 2 << 20

_SHORT_UNITS = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "hr": "hour", "d": "day"}
_SHORT_UNITS |= {"y": "year", "yr": "year"}
_FREQUENCY = re.compile(
    rf"(.+?) ?(?:/|(?<![a-z_])per) ?([0-9.]*) ?(({'|'.join([*_SHORT_UNITS, *SECONDS])})s?)", re.IGNORECASE
)
_HERTZ = re.compile(r"(?<![a-z_])hz$", re.IGNORECASE)
_LEVEL = Domain("above 0 and below 1", lambda p: (p > 0) & (p < 1))
_PRIOR = Domain("between 0 and 1", lambda p: (p >= 0) & (p <= 1))
_SAMPLES = Domain("a whole number from 1 to 1e15", lambda n: (n % 1 == 0) & (n >= 1) & (n <= MOST_TRIALS))


class ParsedSpec(NamedTuple):
    """A spec that has been parsed, but not yet checked."""

    tree: Node
    name: str
    folder: Path  # paths in the spec start here
    kept: dict[Any, Any]  # what has been read from those paths, and the laws that were read last


def load(spec: Spec, settings: Settings = (), rules: Iterable[str] | str | None = None) -> Problem:
    return read_problem(open_spec(spec, settings, rules))


def open_spec(spec: Spec, settings: Settings = (), rules: Iterable[str] | str | None = None) -> ParsedSpec:
    """`rules`, if any, replace the spec's own."""
    if isinstance(spec, Mapping):
        source = ParsedSpec(from_python(spec, "spec"), "spec", Path(), {})
    else:
        name = "stdin" if spec == "-" else os.fspath(spec)
        source = ParsedSpec(parse_yaml(_text(spec, name), name), name, Path(spec).parent, {})
    if source.tree.is_empty() and not settings:
        raise HyptoolError(f"{source.name} is empty. For a start, try: hyptool example smoke")
    if source.name.lower().endswith((".csv", ".tsv")) and isinstance(source.tree.value, str):
        raise HyptoolError(
            f"{source.name} is a table. Name it in a spec, as in data: {{file: {source.name}}}"
        )
    tree = with_settings(source.tree, settings)
    if rules:
        tree = with_settings(
            tree, {"rule": [rules] if isinstance(rules, str) else list(rules)}, argument("rule")
        )
    return source._replace(tree=tree)


def _text(spec: str | os.PathLike[str], name: str) -> str:
    try:
        with open(sys.stdin.fileno() if spec == "-" else spec, "rb", closefd=spec != "-") as file:
            note_input(name, file, "the spec")
            check_outputs()  # now, rather than after the work
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        alike = [os.path.splitext(name)[0] + ending for ending in (".yaml", ".yml")]
        meant = [path for path in alike if path != name and os.path.isfile(path)]
        fix = f"Did you mean {meant[0]}?" if meant else "For a spec to start from, see: hyptool example"
        raise HyptoolError(f"cannot read {name}: {error.strerror}. {fix}") from None
    if len(data) > LARGEST_FILE:
        raise HyptoolError(f"{name} is over the limit of {LARGEST_FILE >> 20} MB for a spec.")
    return as_text(data, marked_encoding(data))


def read_problem(source: ParsedSpec, model: Model | None = None) -> Problem:
    """A `model` already read from the same keys is used again."""
    tree = with_names(source.tree)
    fields = tree.fields(KEYS, "h0: normal(0, 1)")
    rules = _rules(fields["rule"]) if "rule" in fields else ()
    if "arms" in fields:
        from hyptool.spec.arms import check_suits_arms

        check_suits_arms(fields, rules)
    check_suits_streams(fields, rules)
    if "hypotheses" in fields:
        from hyptool.spec.hypotheses import check_suits_hypotheses

        check_suits_hypotheses(fields)
    tail = Tail(fields["tail"].word(list(Tail))) if "tail" in fields else None
    costs = read_costs(fields["costs"]) if "costs" in fields else None
    action_costs = costs.by_action if costs else ()
    if "actions" in fields and "data" in fields:  # the file is read with the columns that they use
        action_costs = read_actions(fields, Model.hypothesis_names).costs
    model = model or _model(fields, source, tail, action_costs)
    if tail:
        with fields["tail"].blamed():
            model.check_tail(tail)
    rate = _rate(fields["rate"]) if "rate" in fields else None
    reject = None
    if "reject" in fields:
        from hyptool.spec.regions import read_region

        reject = read_region(fields["reject"], model)
    priors, hypothesis_priors = model.default_priors, None
    if "priors" in fields and "hypotheses" in fields:
        from hyptool.spec.hypotheses import read_hypothesis_priors

        hypothesis_priors = read_hypothesis_priors(fields["priors"], model.hypothesis_names)
    elif "priors" in fields:
        priors = _priors(fields["priors"])
    problem = Problem(
        model,
        source.name,
        name=fields["name"].text() if "name" in fields else None,
        priors=priors,
        hypothesis_priors=hypothesis_priors,
        actions=read_actions(fields, model.hypothesis_names) if "actions" in fields else None,
        costs=None if costs and costs.varying else costs,
        row_costs=costs if costs and costs.varying else None,
        alpha=_share(fields["alpha"], rate) if "alpha" in fields else None,
        tail=tail or model.default_tail,
        rules=rules,
        randomize=fields["randomize"].yes() if "randomize" in fields else None,
        reject=reject,
        rate=rate,
        rate_unit=_time_unit(fields["rate"]) if "rate" in fields else "second",
        alpha_unit=_unit_if_frequency(fields.get("alpha")),
        capacity_unit=_unit_if_frequency(fields.get("capacity")),
        beta=level(fields["beta"]) if "beta" in fields else None,
        effect=fields["effect"].within(POSITIVE) if "effect" in fields else None,
        gives_confidence="confidence" in fields,
        recall=level(fields["recall"]) if "recall" in fields else None,
        precision=level(fields["precision"]) if "precision" in fields else None,
        capacity=_share(fields["capacity"], rate) if "capacity" in fields else None,
        stream=read_stream_keys(fields, "alpha" in fields and _per_second(fields["alpha"]) is not None),
        let=named_values(tree),
        written=source.tree,
    )
    for rule in problem.rules:
        with fields["rule"]._replace(key="").blamed():
            check_inputs(problem, rule)
    return problem


def _kept_law(node: Node, kept: dict[Any, Any]) -> Any:
    """Return the node's law. A sweep reads one that it does not vary only once, if it is plain text."""
    if not isinstance(node.value, str) or node.names:
        return read_law(node)
    if node.key not in kept or kept[node.key][0] != node.value:
        kept[node.key] = node.value, read_law(node)
    return kept[node.key][1]


def _model(fields: Mapping[str, Node], source: ParsedSpec, tail: Tail | None, costs: ActionCosts) -> Model:
    if "arms" in fields:
        from hyptool.spec.arms import read_arms

        return read_arms(fields)
    for key in sorted(fields.keys() & {"ratio", "test"}):
        fields[key].fail("it is only for a spec with arms. Remove it, or give arms in place of h0 and h1.")
    if "unknown" in fields:
        from hyptool.spec.unknowns import check_suits_unknown

        check_suits_unknown(fields)
    if "data" in fields:
        from hyptool.spec.data import read_data

        confidence = level(fields["confidence"]) if "confidence" in fields else Fraction(95, 100)
        return read_data(fields, source.folder, tail or Tail.RIGHT, confidence, costs, source.kept)
    samples = fields["samples"].within(_SAMPLES) if "samples" in fields else Fraction(1)
    if "hypotheses" in fields:
        from hyptool.spec.hypotheses import read_hypotheses

        return read_hypotheses(fields["hypotheses"], samples)
    clt = "approximation" in fields and fields["approximation"].word(("clt", "none")) == "clt"
    if "features" in fields:
        from hyptool.spec.joint import read_features

        return read_features(fields, samples, tail, clt)
    if "h0" not in fields:
        raise HyptoolError(worded("{}: h0 is missing. Add a line such as h0: normal(0, 1)", source.name))
    if "unknown" in fields:
        from hyptool.spec.unknowns import read_shared_unknown

        return read_shared_unknown(fields, samples, clt)
    h0, h1 = (_kept_law(fields[key], source.kept) if key in fields else None for key in ("h0", "h1"))
    if not (isinstance(h0, Hypothesis) and isinstance(h1 or h0, Hypothesis)):
        from hyptool.spec.joint import read_correlated

        return read_correlated(fields, h0, h1, samples, tail, clt)
    with fields["approximation" if clt else "h1" if h1 else "h0"].blamed():
        return OneVariable(h0, h1, samples, clt)


def level(node: Node) -> Exact:
    """Return a number strictly between 0 and 1, such as an alpha."""
    if isinstance(node.value, str) and not node.is_expression():
        with node.blamed():
            return parse_level(node.value)  # which can tell that 5 was meant as 5%
    return node.within(_LEVEL)


def _per_second(node: Node) -> Exact | None:
    if not isinstance(node.value, str) or len(node.value) > LONGEST:
        return None
    if not (match := _FREQUENCY.fullmatch(_HERTZ.sub("/s", node.value))):
        return None
    if len(match[3]) > 1 and match[3] in node.names:
        node.fail(f"{match[3]} is both a unit and a name of let. Choose another name.")
    count, periods = (node._replace(value=text or "1").within(POSITIVE) for text in match.groups()[:2])
    return count / periods / SECONDS[_time_unit(node)]


def _time_unit(node: Node) -> str:
    """Return the unit in which a frequency is written, as a key of `SECONDS`."""
    match = _FREQUENCY.fullmatch(_HERTZ.sub("/s", node.value))
    assert match
    unit = match[4].lower()
    return _SHORT_UNITS.get(unit, unit)


def _unit_if_frequency(node: Node | None) -> str | None:
    return _time_unit(node) if node and _per_second(node) is not None else None


def _rate(node: Node) -> Exact:
    if (rate := _per_second(node)) is None:
        node.fail(f"found {node.found()}, but it needs a unit: s, min, h, day or year, as in 10/s.")
    return rate


def _share(node: Node, rate: Exact | None) -> Exact:
    """Return a share of the decisions, which may be written as a frequency."""
    if (frequency := _per_second(node)) is None:
        return level(node)
    if rate is None:
        node.fail(f"{node.found()} needs the rate of decisions. Add a line such as rate: 10/s")
    if frequency >= rate:
        node.fail(f"{node.found()} is as often as decisions are made, or more. Lower it, or raise rate.")
    return frequency / rate


def _priors(node: Node) -> Priors:
    fields = node.fields(Priors._fields, "{h0: 0.95, h1: 0.05}")
    given = {name: fields[name].within(_PRIOR) for name in one_of(fields, Priors._fields)}
    if not given:
        node.fail("it gives neither h0 nor h1. Write it like {h1: 0.05}.")
    if len(given) == 1:
        return Priors(given["h0"], 1 - given["h0"]) if "h0" in given else Priors(1 - given["h1"], given["h1"])
    total = given["h0"] + given["h1"]
    if np.any(abs(total - 1) > MOST_ROUNDING):
        found = "more or less" if isinstance(total, ParameterBatch) else format_number(total)
        node.fail(f"they add up to {found}, not 1. One of the two is enough.")
    h0, h1 = given["h0"], given["h1"]
    if isinstance(total, ParameterBatch):
        h0_is_larger = h0 >= h1
        return Priors(
            as_batch(np.where(h0_is_larger, as_floats(1 - h1), as_floats(h0))),
            as_batch(np.where(h0_is_larger, as_floats(h1), as_floats(1 - h0))),
        )
    return Priors(*normalised([h0, h1], "priors"))


def _rules(node: Node) -> tuple[str, ...]:
    items = node.items("") if isinstance(node.value, list) else [node]
    return tuple(
        item._replace(value=name).word(CRITERIA) for item in items for name in item.text().split(",")
    )
