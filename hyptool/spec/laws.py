"""A distribution, built from its place in a spec, with its parameters checked and echoed."""

import math
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from hyptool.errors import located, quoted
from hyptool.numerics.exact import Exact, ParameterBatch
from hyptool.numerics.numbers import format_number
from hyptool.probability import family as registry
from hyptool.probability.compound.conditional import Conditional, Drawn, Varying, depends_on_theta
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import Domain, Parameter, family
from hyptool.probability.law_parameters import parameters_of
from hyptool.spec.law_forms import (
    EXAMPLE,
    as_mapping,
    family_name,
    family_parameters,
    is_frozen,
    is_random_variable,
    signature,
)
from hyptool.spec.random_parameters import FunctionOfUnknown, holds_law, unknown_in
from hyptool.spec.tree import DEEPEST, Node, from_python, one_of
from hyptool.spec.yaml_text import parse_yaml

MOST_ECHOED = 12  # entries of a list or a table; a longer one is abridged
_INFINITY = re.compile(r"([-+]?)\.?inf(?:inity)?", re.IGNORECASE)

# SciPy's laws that have closed forms here, when they are not shifted.
_OURS = {
    "norm": ("normal", {"mean": "loc", "sd": "scale"}),
    "cauchy": ("cauchy", {"loc": "loc", "scale": "scale"}),
    "laplace": ("laplace", {"loc": "loc", "scale": "scale"}),
    "uniform": ("uniform", {"low": "loc", "high": "end"}),
    "expon": ("exponential", {"mean": "scale"}),
    "gamma": ("gamma", {"shape": "a", "scale": "scale"}),
    "bernoulli": ("bernoulli", {"p": "p"}),
    "binom": ("binomial", {"n": "n", "p": "p"}),
    "poisson": ("poisson", {"rate": "mu"}),
    "geom": ("geometric", {"p": "p"}),
}


def parse_law(text: str, option: str) -> Any:
    """The distribution that an option such as --null gives."""
    return read_law(parse_yaml(text, option, numbered=False))


def read_law(node: Node, depth: int = 0) -> Any:
    """What the family builds, with `text` set to its echo. With the unknown, that is a `Conditional`."""
    if depth > DEEPEST // 4:
        node.fail(f"laws are nested over the limit of {DEEPEST // 4} levels. Flatten them.")
    if hasattr(node.value, "freeze") and not node.value.shapes:  # as rv_histogram(...) is, without a call
        node = node._replace(value=node.value.freeze())
    if is_frozen(node.value):
        from hyptool.probability.scipy_laws.catalogue import is_builtin

        if not is_builtin(node.value):
            return _scipy_law(node, node.value, f"scipy.{node.value.dist.name}")
    if is_random_variable(node.value):
        from hyptool.probability.scipy_laws.random_variables import as_spec, from_variable

        if as_spec(node.value) is None:
            with node.blamed():
                law: Any = from_variable(node.value)
            law.text = " ".join(str(node.value).split())
            return law
    node = as_mapping(node)
    name = family_name(node)
    parameters = family_parameters(name, node)
    spellings = [spelling for each in parameters for spelling in (each.name, *each.alternatives)]
    fields = node.fields(["dist", *spellings], EXAMPLE)
    values, echoes = {}, []
    for parameter in parameters:
        spelling, given = _given(node, name, parameter, fields)
        values[parameter.name], echo = _argument_of(name, parameter, spelling, given, depth)
        if spelling in fields:
            echoes.append(echo)
    text = f"{name}({', '.join(echoes)})"
    arguments = tuple(values.values())
    is_drawn = any(isinstance(argument, Drawn) for argument in arguments)
    is_conditional = depends_on_theta(arguments)
    if name.startswith("scipy.") and not (is_drawn or is_conditional):
        return _from_scipy(node, name, values, text)
    build = partial(_build_scipy, name, text) if name.startswith("scipy.") else family(name).build
    if is_drawn:
        from hyptool.probability.compound.marginal import with_drawn_parameters

        build = partial(with_drawn_parameters, build, text)
    if is_conditional:
        return Conditional(build, arguments, text, is_mixture=name == "mixture")
    with node.blamed(), located(text if len(text) < 150 else name):
        law = build(*arguments)
    law.text = text
    return law


def _argument_of(name: str, parameter: Parameter, spelling: str, node: Node, depth: int) -> tuple[Any, str]:
    """Return what the family `name` gets for a parameter, and its echo. It may be random."""
    if parameter.domain.allows and (
        holds_law(node) or is_frozen(node.value) or is_random_variable(node.value)
    ):
        law = read_mixing_law(node, depth + 1)
        return Drawn(Varying(name, spelling), law), f"{spelling} ~ {law.text} anew for each observation"
    if parameter.domain.allows and (unknown := unknown_in(node)):
        function = FunctionOfUnknown.read(node, unknown)
        return Varying(name, spelling, function, function.is_linear), f"{spelling}={function.text}"
    value, echo = _value(node, parameter.domain, depth)
    if spelling != parameter.name:
        value = parameter.alternatives[spelling](value)
    return value, f"{spelling}={echo}"


def read_mixing_law(node: Node, depth: int = 0) -> Any:
    """Return the law from which a parameter or the unknown is drawn."""
    law = read_law(node, depth)
    if not isinstance(law, Conditional) and (not isinstance(law, Distribution) or law.labels):
        node.fail(f"found {law.text}, but it must be a fully known law of one number.")
    return law


def _given(law: Node, name: str, parameter: Parameter, fields: Mapping[str, Node]) -> tuple[str, Node]:
    spellings = [parameter.name, *parameter.alternatives]
    given = one_of(fields, spellings)
    if len(given) > 1:
        law.fail(f"{name} has both {' and '.join(given)}. Keep one.")
    if given:
        return given[0], fields[given[0]]
    if parameter.default is None:
        law.fail(f"{name} needs {' or '.join(spellings)}. Write {signature(name, law)}.")
    return parameter.name, law._replace(value=parameter.default)


def _value(node: Node, domain: Domain, depth: int) -> tuple[Any, str]:
    """A parameter's value, and its echo."""
    if domain is registry.ANY_OR_INFINITE and (infinity := _INFINITY.fullmatch(str(node.value).strip())):
        return (-math.inf, "-inf") if infinity[1] == "-" else (math.inf, "inf")
    if domain.allows:
        number = _number(node, domain)
        return number, _echo(node, number)
    if isinstance(node.value, np.ndarray):
        node = from_python(node.value.tolist(), node.origin)._replace(key=node.key)
    if domain is registry.PMF:
        from hyptool.probability.families.table import MOST_OUTCOMES

        if len(entries := node.entries("{red: 0.3, green: 0.7}")) > MOST_OUTCOMES:
            node.fail(f"it has {len(entries):,} outcomes, and the limit is {MOST_OUTCOMES:,}.")
        if joined := next((key for key, item in entries.items() if ":" in key and item.value == ""), None):
            node.fail(f"found {quoted(joined)} with no probability. Put a space after the colon.")
        pmf = {outcome: _value(item, registry.CHANCE, depth) for outcome, item in entries.items()}
        if any(isinstance(p, ParameterBatch) for p, _ in pmf.values()):
            node.fail("one probability cannot vary alone, since they add up to 1.")
        echoes = [f"{outcome}: {echo}" for outcome, (_, echo) in pmf.items()]
        return {outcome: p for outcome, (p, _) in pmf.items()}, f"{{{_abridged(echoes, len(echoes))}}}"
    items = node.items("[a, b]")
    if domain is registry.LAWS:
        if len(items) > registry.MOST_COMPONENTS:
            node.fail(f"it has {len(items):,} components, and the limit is {registry.MOST_COMPONENTS}.")
        pairs = [(law := read_law(item, depth + 1), law.text) for item in items]
    elif domain is registry.WORDS:
        pairs = [(item.text(), item.text()) for item in items]
    elif domain is registry.MATRIX:
        pairs = [_value(item, registry.NUMBERS, depth) for item in items]
    else:  # a row of a matrix is long, so only the entries that are shown get an echo
        numbers = [_number(item, registry.ANY) for item in items]
        echoes = list(map(_echo, items[:MOST_ECHOED], numbers))
        return numbers, f"[{_abridged(echoes, len(items))}]"
    return [value for value, _ in pairs], f"[{_abridged([echo for _, echo in pairs], len(pairs))}]"


def _number(node: Node, domain: Domain) -> Exact:
    if holds_law(node) or unknown_in(node):
        node.fail(f"found {node.found()}, but an entry of a list or a table cannot be random.")
    return node.within(domain)


def _echo(node: Node, number: Exact) -> str:
    """As understood: 010 is 10 and an expression is its value, but 1/6 stays a fraction."""
    if isinstance(number, ParameterBatch):
        return "varied"
    if node.is_expression():
        return format_number(number, None if number.denominator == 1 else 12)
    is_fraction = isinstance(node.value, str) and "/" in node.value
    return "".join(node.value.split()) if is_fraction else format_number(number)


def _abridged(echoes: list[str], count: int) -> str:
    """The echoes of a list of `count` entries or, if it is long, the first few."""
    shown = MOST_ECHOED - 2
    return ", ".join(echoes if count <= MOST_ECHOED else [*echoes[:shown], f"and {count - shown:,} more"])


def _build_scipy(name: str, text: str, *arguments: Any) -> Any:
    values = {parameter.name: value for parameter, value in zip(parameters_of(name), arguments, strict=True)}
    return _from_scipy(Node("", name), name, values, text)


def _from_scipy(node: Node, name: str, values: dict[str, Any], text: str) -> Any:
    from hyptool.probability.scipy_laws.catalogue import freeze

    ours, source = _OURS.get(name.removeprefix("scipy."), (None, {}))
    finite = not any(isinstance(value, float) for value in values.values())
    if ours and finite and ("loc" in source.values() or np.all(values["loc"] == 0)):
        known = values | {"end": values["loc"] + values.get("scale", 0)}
        fields = {key: Node(known[theirs], node.origin) for key, theirs in source.items()}
        law = read_law(node._replace(value={"dist": Node(ours, node.origin)} | fields))
        law.text = text
        return law
    if any(isinstance(value, ParameterBatch) for value in values.values()):
        node.fail("a SciPy law takes one value at a time, so a random parameter of it needs a short table.")
    return _scipy_law(node, freeze(name.removeprefix("scipy."), values), text)


def _scipy_law(node: Node, frozen: Any, text: str) -> Any:
    from hyptool.probability.scipy_laws.catalogue import from_frozen

    with node.blamed():
        law = from_frozen(frozen)
    law.text = text
    return law
