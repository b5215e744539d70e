"""YAML to a tree. Every value stays text, since YAML 1.1 would read 010 as 8 and `no` as false."""

import re
from typing import Any

import yaml

from hyptool.errors import HyptoolError, quoted
from hyptool.spec.tree import DEEPEST, MOST_VALUES, Node

# To YAML a leading bar opens a block of text.
_ABSOLUTE_VALUE = re.compile(r"^( *reject *: +)(\|[^|\n'#]+\|[^\n'#]*)", re.IGNORECASE | re.MULTILINE)
_PARENTHESIS_OR_END = re.compile(r"[()\n\0]")


class _Parser(yaml.BaseLoader):
    """Nothing inside parentheses ends a value, so `{h0: normal(0, 1)}` means what it says."""

    _unclosed_until = 0

    def scan_plain(self) -> Any:
        start = self.pointer
        token = super().scan_plain()
        while (
            depth := token.value.count("(") - token.value.count(")")
        ) > 0 and self.pointer >= self._unclosed_until:
            for mark in _PARENTHESIS_OR_END.finditer(self.buffer, self.pointer):
                depth += 1 if mark[0] == "(" else -1
                if mark[0] not in "()" or not depth:
                    break
            if mark[0] != ")":
                self._unclosed_until = mark.end()
                break
            line = self.line
            self.forward(mark.end() - self.pointer)
            head = " ".join(self.buffer[start : self.pointer].split())
            space = " " * (self.buffer[self.pointer] == " ")
            self.scan_plain_spaces(0, token.start_mark)
            same_line = self.line == line
            rest = super().scan_plain().value if same_line else ""
            token.value = (head + space + rest).rstrip()
        return token


class _Builder:
    def __init__(self, text: str, source: str, numbered: bool) -> None:
        self.parser: Any = _Parser(text)
        self.source, self.numbered = source, numbered
        self.anchors: dict[str, tuple[Node, int, int]] = {}  # each with its size and height
        self.count = 0

    def origin(self, event: Any) -> str:
        return f"{self.source}, line {event.start_mark.line + 1}" if self.numbered else self.source

    def document(self) -> Node:
        found = []
        while not isinstance(event := self.parser.get_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent) and (node := self.node(0)[0]).value != "":
                found.append(node)
        if len(found) > 1:
            found[1].fail("a second document starts here. Keep one spec in a file.")
        return found[0] if found else Node("", self.source)

    def node(self, depth: int) -> tuple[Node, int]:
        """The next value, and its height."""
        event, before = self.parser.get_event(), self.count
        node, size, height = Node("", self.origin(event)), 1, 0
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                node.fail(f"the alias {quoted('*' + str(event.anchor))} is undefined, or is inside itself.")
            node, size, height = self.anchors[str(event.anchor)]
        self.count += size
        if depth + height > DEEPEST or self.count > MOST_VALUES:
            limit = (
                f"{DEEPEST} levels"
                if depth + height > DEEPEST
                else f"{MOST_VALUES:,} values, aliases included"
            )
            raise HyptoolError(f"{self.origin(event)}: over the limit of {limit}. Simplify the spec.")
        if isinstance(event, yaml.AliasEvent):
            return node, height
        if isinstance(event, yaml.ScalarEvent):
            node = node._replace(value=event.value.strip())
        else:
            children = []
            while not self.parser.check_event(yaml.CollectionEndEvent):
                child, below = self.node(depth + 1)
                children.append(child)
                height = max(height, below + 1)
            self.parser.get_event()
            node = node._replace(
                value=children if isinstance(event, yaml.SequenceStartEvent) else _mapping(children)
            )
        if event.anchor:
            self.anchors[event.anchor] = node, self.count - before, height
        return node, height


def _mapping(children: list[Node]) -> dict[str, Node]:
    inherited: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.text() == "<<":
            inherited |= value.entries("<<: *anchor")
        elif key.value in own:
            key.fail(f"the key {quoted(key.value)} is given twice. Keep one.")
        else:
            own[key.value] = value._replace(origin=key.origin)
    return inherited | own


def parse_yaml(text: str, source: str, numbered: bool = True) -> Node:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?<=\S)[ \t]+", " ", text)  # YAML forbids a tab even before a comment
    text = _ABSOLUTE_VALUE.sub(r"\1'\2' ", re.sub(r"(?m)^[ \t]+(?=#|$)", "", text))
    try:
        return _Builder(text, source, numbered).document()
    except yaml.MarkedYAMLError as error:
        raise HyptoolError(_explained(error, text, source, numbered)) from None
    except yaml.YAMLError:
        raise HyptoolError(f"{source}: it holds control characters. Save it as UTF-8 text.") from None


def _explained(error: yaml.MarkedYAMLError, text: str, source: str, numbered: bool) -> str:
    unfinished = error.context_mark and ("flow" in str(error.context) or "scanning" in str(error.context))
    mark = error.context_mark if unfinished else error.problem_mark
    lines = text.split("\n")
    number = min(mark.line if mark else 0, len(lines) - 1)
    fix = "Check the indentation, brackets and quotes."
    if "\t" in lines[number]:
        fix = "Indent with spaces, not tabs."
    for index in (number, max(number - 1, 0)):
        if re.match(r"\s*\w+\s*(:\S|=)", lines[index]):
            number, fix = index, "Write a colon and a space between a key and its value."
    if re.match(r"\s*reject\s*: *[>|]", lines[number], re.IGNORECASE):
        fix = "Start with the statistic, as in reject: x >= 6"
    if "mapping values" in str(error.problem) and lines[number].count(": ") > 1:
        fix = "Put quotes around a value that holds a colon."
    place = f"{source}, line {number + 1}" if numbered else source
    return f"{place}: {quoted(lines[number].strip())} is not valid YAML. {fix}"
