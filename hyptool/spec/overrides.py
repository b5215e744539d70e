"""`--set h1.mean=6`: one value of a spec, replaced or added."""

from collections.abc import Iterable, Mapping
from typing import Any

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.spec.keys import KEYS
from hyptool.spec.law_forms import as_mapping, is_law
from hyptool.spec.names import definitions
from hyptool.spec.tree import DEEPEST, Node, from_python
from hyptool.spec.yaml_text import parse_yaml

Settings = Mapping[str, Any] | Iterable[str]  # {"h1.mean": 6} or ["h1.mean=6"]
SET = argument("set")


def with_settings(tree: Node, settings: Settings, option: str = SET) -> Node:
    settings = [settings] if isinstance(settings, str) else settings
    pairs = settings.items() if isinstance(settings, Mapping) else [_split(text, option) for text in settings]
    for path, value in pairs:
        structured = isinstance(value, str) and value.startswith(("[", "{", "'", '"'))
        node = parse_yaml(value, option, numbered=False) if structured else from_python(value, option)
        keys = [key.strip() for key in path.split(".")]
        if not all(keys) or len(keys) > DEEPEST:
            raise HyptoolError(worded("{}: {} is not a key. Write it like h1.mean.", option, quoted(path)))
        if name := let_name(tree, path):
            keys = ["let", name]
        elif keys[0] not in KEYS and keys[0] in definitions(tree, "unknown"):
            raise HyptoolError(
                worded(
                    "{}: {} is the unknown, which has a law and no one value. Name a number of that law: "
                    "a name of let, or a key such as unknown.{}.mean.",
                    option,
                    quoted(keys[0]),
                    keys[0],
                )
            )
        tree = _with_value(tree, keys, node._replace(overrides=True), path)
    return tree


def let_name(tree: Node, path: str) -> str | None:
    """Return the name of the spec's `let` that a setting such as `snr` or `let.snr` means, if any."""
    *parents, name = (key.strip() for key in path.split("."))
    is_in_let = [parent.lower() for parent in parents] in ([], ["let"])
    return name if is_in_let and name in definitions(tree) else None


def _split(text: str, option: str) -> tuple[str, str]:
    path, equals, value = text.partition("=")
    if not equals:
        raise HyptoolError(worded("{}: found {}. Write it like h1.mean=6.", option, quoted(text)))
    return path, value.strip()


def _with_value(node: Node, keys: list[str], value: Node, path: str) -> Node:
    if not keys:
        return value
    if is_law(node):
        node = as_mapping(node)
    if node.is_empty():
        node = Node({}, value.origin)
    if isinstance(node.value, list) and keys[0] in map(str, range(len(node.value))):
        items = list(node.value)
        items[int(keys[0])] = _with_value(items[int(keys[0])], keys[1:], value, path)
        return node._replace(value=items)
    if not isinstance(node.value, dict):
        fix = " Items of a list are numbered from 0." if isinstance(node.value, list) else ""
        value.fail(f"cannot set {quoted(path)}: {node.found()} has no part {quoted(keys[0])}.{fix}")
    if (dotted := ".".join(keys)) in node.value:  # such as the outcome 0.5 of a table
        keys = [dotted]
    alike = (key for key in node.value if key.lower() == keys[0].lower())
    key = keys[0] if keys[0] in node.value else next(alike, keys[0])
    child = node.value.get(key, Node("", value.origin))
    return node._replace(value=node.value | {key: _with_value(child, keys[1:], value, path)})
