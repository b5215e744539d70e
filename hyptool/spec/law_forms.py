"""The forms of a distribution: a mapping, the shorthand `normal(0, 1)`, or an object of SciPy's."""

import re
from typing import Any

from hyptool.errors import quoted
from hyptool.probability.family import Parameter, family_names
from hyptool.probability.law_parameters import parameters_of
from hyptool.spec.tree import Node, from_python, nearest
from hyptool.spec.yaml_text import parse_yaml

NO_TEXT_FORM = (
    "it is a Python object, which cannot be saved or varied. Write it as text, such as scipy.NAME(...), "
    "a table or a mixture of uniforms."
)
EXAMPLE = "normal(0, 1) or {dist: normal, mean: 0, sd: 1}"
_SHORTHAND = re.compile(r"([A-Za-z][\w.]*)\s*(?:\((.*)\))?", re.DOTALL)
_NAMED = re.compile(r"([A-Za-z_]\w*)\s*[=:]\s*(.*)", re.DOTALL)


def family_name(node: Node) -> str:
    dist = next((item for key, item in node.entries(EXAMPLE).items() if key.lower() == "dist"), None)
    if dist is None:
        node.fail(f"it names no dist. Write it like {EXAMPLE}.")
    name = dist.text().lower().replace("scipy.stats.", "scipy.")
    if name not in family_names() and not name.startswith("scipy."):
        known = [*family_names(), "scipy.NAME"]
        dist._replace(key=node.key).fail(
            f"unknown distribution {dist.found()}. {nearest('normal' if name == 'n' else name, known)}"
        )
    return name


def family_parameters(name: str, node: Node) -> tuple[Parameter, ...]:
    with node.blamed():
        return parameters_of(name)


def signature(name: str, node: Node) -> str:
    return f"{name}({', '.join(parameter.name for parameter in family_parameters(name, node))})"


def is_law(node: Node) -> bool:
    value = node.value
    return is_frozen(value) or is_random_variable(value) or (isinstance(value, str) and value.endswith(")"))


def as_mapping(node: Node) -> Node:
    """The long form of a distribution."""
    if isinstance(node.value, dict):
        return node
    if is_frozen(node.value):
        from hyptool.probability.scipy_laws.catalogue import is_scipys_own

        frozen = node.value
        if not is_scipys_own(frozen.dist):
            node.fail(NO_TEXT_FORM)
        name = f"scipy.{frozen.dist.name}"
        arguments = [*(("", value) for value in frozen.args), *frozen.kwds.items()]
        return _with_named_arguments(
            node, name, [(key, from_python(value, node.origin)) for key, value in arguments]
        )
    if is_random_variable(node.value):
        from hyptool.probability.scipy_laws.random_variables import as_spec

        if (spec := as_spec(node.value)) is None:
            node.fail(NO_TEXT_FORM)
        return node._replace(value=from_python(spec, node.origin).value)
    match = _SHORTHAND.fullmatch(node.value.strip()) if isinstance(node.value, str) else None
    if not match:
        node.fail(f"found {node.found()}, but it must be a distribution such as {EXAMPLE}.")
    parts = [
        (named_part[1], named_part[2]) if (named_part := _NAMED.fullmatch(part)) else ("", part)
        for part in split_outside_brackets(match[2] or "")
    ]
    return _with_named_arguments(node, match[1], [(key, _argument(text, node)) for key, text in parts])


def _argument(text: str, law: Node) -> Node:
    return (
        parse_yaml(text, law.origin, numbered=False)
        if text.startswith(("[", "{"))
        else Node(text, law.origin)
    )


def _with_named_arguments(node: Node, dist: str, arguments: list[tuple[str, Node]]) -> Node:
    mapping = {"dist": Node(dist, node.origin)}
    name = family_name(node._replace(value=mapping))
    parameters = family_parameters(name, node)
    for place, (key, value) in enumerate(arguments):
        if not key and (place >= len(parameters) or any(earlier for earlier, _ in arguments[:place])):
            node.fail(
                f"{node.found()} has a value that belongs to no parameter. Write {signature(name, node)}."
            )
        key = key or parameters[place].name
        if key in mapping:
            node.fail(f"{node.found()} gives {quoted(key)} twice. Keep one.")
        mapping[key] = value
    return node._replace(value=mapping)


def split_outside_brackets(text: str) -> list[str]:
    """Return the parts between those commas that are not inside brackets."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[][(){},]", text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()] if text[start:].strip() else parts


def is_frozen(value: Any) -> bool:
    return hasattr(value, "dist") and hasattr(value, "kwds")


def is_random_variable(value: Any) -> bool:
    """Whether it is one of SciPy's random variables, which have no public base class."""
    return hasattr(value, "icdf") and hasattr(value, "ccdf") and not isinstance(value, type)
