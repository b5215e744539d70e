"""YAML to a tree. Every value stays text, since YAML 1.1 would read 010 as 8 and `no` as false."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import yaml

from hyptool.errors import HyptoolError, quoted, worded
from hyptool.spec.tree import DEEPEST, MOST_VALUES, Node

# To YAML a leading bar opens a block of text.
_ABSOLUTE_VALUE = re.compile(r"^( *reject *: +)(\|[^|\n'#]+\|[^\n'#]*)", re.IGNORECASE | re.MULTILINE)
# Inside parentheses YAML must not see its own punctuation. Unicode's noncharacters stand in for it.
_PUNCTUATION = ",:[]{}#?\n"
_STAND_INS = "".join(chr(0xFDD0 + place) for place in range(len(_PUNCTUATION)))
_HIDE = str.maketrans(_PUNCTUATION, _STAND_INS)
_RESTORE = str.maketrans(_STAND_INS, _PUNCTUATION.replace("\n", " "))
_QUOTED = r"""(?<![^\[{,:\s])(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
_MARKS = re.compile(rf"[()]|(?<!\S)#|(?P<next_entry>\n(?= *+(?:- |#|(?:[^,\n]*|\S*):\s)))|{_QUOTED}")


def _parenthesised(text: str) -> list[tuple[int, int]]:
    """Where the outermost pairs start and end, outside quotes and comments."""
    opened: list[int] = []
    pairs: list[tuple[int, int]] = []
    position = 0
    while mark := _MARKS.search(text, position):
        position = mark.end()
        if mark[0] == "(":
            opened.append(mark.start())
        elif mark[0] == ")" and opened:
            start = opened.pop()
            while pairs and pairs[-1][0] > start:
                pairs.pop()
            pairs.append((start, position))
        elif mark[0] == "#" and not opened:
            position = text.find("\n", position) % (len(text) + 1)
        elif mark["next_entry"]:
            opened.clear()
    return pairs


def _guarded(text: str) -> str:
    """So that `{h0: normal(0, 1)}` means what it says. Lines keep their numbers."""
    parts = [text[start:end] for start, end in pairwise([0, *chain(*_parenthesised(text)), len(text)])]
    parts[1::2] = [re.sub("\n +", "\n", part).translate(_HIDE) for part in parts[1::2]]
    return "\n".join(line + "\n" * line.count(_STAND_INS[-1]) for line in "".join(parts).split("\n"))


class _Builder:
    def __init__(self, events: Iterator[Any], source: str, numbered: bool) -> None:
        self.events, self.source, self.numbered = events, source, numbered
        self.anchors: dict[str, tuple[Node, int, int]] = {}  # each with its size and height
        self.count = 0

    def document(self) -> Node:
        starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
        found = [node for _ in starts if (node := self.node(next(self.events), 0)[0]).value != ""]
        if len(found) > 1:
            found[1].fail("a second document starts here. Keep one spec in a file.")
        return found[0] if found else Node("", self.source)

    def node(self, event: Any, depth: int) -> tuple[Node, int]:
        """The value that starts at this event, and its height."""
        origin = f"{self.source}, line {event.start_mark.line + 1}" if self.numbered else self.source
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise HyptoolError(
                    worded(
                        "{}: the alias {} is undefined, or is inside itself.",
                        origin,
                        quoted(f"*{event.anchor}"),
                    )
                )
            node, size, height = self.anchors[event.anchor]
            self.admit(origin, size, depth + height)
            return node, height
        before, height = self.count, 0
        self.admit(origin, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value.translate(_RESTORE).strip(), origin)
        else:
            children = []
            while not isinstance(first := next(self.events), yaml.CollectionEndEvent):
                child, below = self.node(first, depth + 1)
                children.append(child)
                height = max(height, below + 1)
            node = Node(
                children if isinstance(event, yaml.SequenceStartEvent) else _mapping(children), origin
            )
        if event.anchor:
            self.anchors[event.anchor] = node, self.count - before, height
        return node, height

    def admit(self, origin: str, values: int, depth: int) -> None:
        self.count += values
        if depth > DEEPEST or self.count > MOST_VALUES:
            limit = f"{DEEPEST} levels" if depth > DEEPEST else f"{MOST_VALUES:,} values, aliases included"
            raise HyptoolError(worded("{}: over the limit of {}. Simplify the spec.", origin, limit))


def _mapping(children: list[Node]) -> dict[str, Node]:
    inherited: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.text() == "<<":
            inherited |= value.entries("<<: *anchor")
        elif key.value in own:
            key.fail(f"the key {quoted(key.value)} is given twice. Keep one.")
        else:
            own[key.value] = Node(value.value, key.origin)
    return inherited | own


def parse_yaml(text: str, source: str, numbered: bool = True) -> Node:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?<=\S)[ \t]+", " ", text)  # YAML forbids a tab even before a comment
    text = _ABSOLUTE_VALUE.sub(r"\1'\2' ", re.sub(r"(?m)^[ \t]+(?=#|$)", "", text))
    guarded = _guarded(text)
    if yaml.__with_libyaml__:  # far quicker, but it refuses {pmf:{a: 1}} and some JSON, and misplaces tabs
        with suppress(yaml.YAMLError, UnicodeError):
            return _Builder(yaml.parse(guarded, yaml.CBaseLoader), source, numbered).document()
    try:
        return _Builder(yaml.parse(guarded, yaml.BaseLoader), source, numbered).document()
    except yaml.MarkedYAMLError as error:
        raise HyptoolError(_explained(error, text, source, numbered)) from None
    except HyptoolError:
        raise
    except (yaml.YAMLError, ValueError, OverflowError):  # also an escape past the last character
        raise HyptoolError(
            worded("{}: it holds control characters. Save it as UTF-8 text.", source)
        ) from None


def _explained(error: yaml.MarkedYAMLError, text: str, source: str, numbered: bool) -> str:
    unfinished = error.context_mark and ("flow" in str(error.context) or "scanning" in str(error.context))
    mark = error.context_mark if unfinished else error.problem_mark
    lines = text.split("\n")
    number = min(mark.line if mark else 0, len(lines) - 1)
    fix = "Check the indentation, brackets and quotes."
    if "\t" in lines[number]:
        fix = "Indent with spaces, not tabs."
    if "mapping values" in str(error.problem) and re.fullmatch(r"[^{]*: [^{]*: .*", lines[number][:200]):
        fix = "Put quotes around a value that holds a colon."
    for index in (number, max(number - 1, 0)):
        if re.match(r"\s*\w+\s*(:\S|=)", lines[index]):
            number, fix = index, "Write a colon and a space between a key and its value."
    if re.match(r"\s*reject\s*: *[>|]", lines[number], re.IGNORECASE):
        fix = "Start with the statistic, as in reject: x >= 6"
    place = worded("{}, line {}", source, number + 1) if numbered else source
    return worded("{}: {} is not valid YAML. {}", place, quoted(lines[number].strip()), fix)
