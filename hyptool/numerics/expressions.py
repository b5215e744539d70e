"""Expressions such as `2 * sqrt(snr)`: parsed into a tree of known operations, and never run as code.

1. The text is split into numbers, words and signs.
2. Python's parser finds the structure. It sees each number and word as a placeholder, so that numbers stay
   exact, and a name may be one of Python's own words, such as `lambda`.
3. Only the operations listed here are taken over from Python's tree.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.numerics.arithmetic import PI, apply, from_decibels
from hyptool.numerics.exact import Exact
from hyptool.numerics.numbers import DECIMAL, is_plain_number, parse_number

LONGEST = 500  # characters
DEEPEST = 150  # operations within one another
FUNCTIONS_OF_ONE = ("sqrt", "exp", "log", "log10", "abs")
FUNCTIONS_OF_SEVERAL = ("min", "max")
FUNCTIONS = (*FUNCTIONS_OF_ONE, *FUNCTIONS_OF_SEVERAL)
NAME = r"[^\W\d]\w*"

_TOKEN = re.compile(rf"{DECIMAL}(?: ?%| ?db\b)?|{NAME}|\*\*|[<>=!]=|\S", re.IGNORECASE)
_DECIBELS = re.compile(rf"([-+]?{DECIMAL}) ?db", re.IGNORECASE)
_FRACTION_OF_A_PERCENT = re.compile(rf"(?<![\w.]){DECIMAL} ?/ ?{DECIMAL} ?%")
_SIGNS = ("+", "-", "*", "/", "**", "(", ")", ",")
_CONDITION_SIGNS = ("<", "<=", ">", ">=", "==", "!=", "and", "or")
_ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_COMPARISONS: dict[type, str] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


class Expression(NamedTuple):
    """An operation on its arguments, or else a number, or else a name."""

    operation: str = ""  # a key of `arithmetic.OPERATIONS`, or in a condition a comparison, "and" or "or"
    arguments: tuple["Expression", ...] = ()
    number: Fraction | None = None
    name: str = ""

    def parts(self) -> Iterator["Expression"]:
        """Yield every subexpression, innermost first."""
        for argument in self.arguments:
            yield from argument.parts()
        yield self

    def names(self) -> list[str]:
        """Return the names that need a value, in the order of their first use."""
        return list(dict.fromkeys(part.name for part in self.parts() if part.name))

    def evaluate(self, values: Mapping[str, Exact]) -> Exact:
        """Return the value, given a fraction, a `ParameterBatch` or an array for each name.

        See `arithmetic.apply` for the form of the result, and for values that are undefined.
        """
        if self.operation:
            return apply(self.operation, *[argument.evaluate(values) for argument in self.arguments])
        return values[self.name] if self.name else self.number


def evaluate(text: str, values: Mapping[str, Exact]) -> Exact:
    """Return the value of a number or an expression as a spec writes it. An error quotes the text."""
    expression = parse_quantity(text)
    if expression.number is not None:
        return expression.number
    for name in expression.names():
        if name not in values:
            raise HyptoolError(unknown_name(name, values))
    try:
        return expression.evaluate(values)
    except HyptoolError as error:
        raise HyptoolError(f"{quoted(text)} {error}") from None


def unknown_name(name: str, known: Collection[str]) -> str:
    """Return the message for a name that has no value, with the nearest one that has."""
    fix = choose_from(name, known) if known else "Write a number like 0.05, or give the name a value in let."
    return f"{quoted(name)} is not a number or a known name. {fix}"


def decibels(text: str) -> Fraction | None:
    """Return 13 for `13dB`, and None for any text that is not just a number of decibels."""
    match = _DECIBELS.fullmatch(_normalised(text))
    return parse_number(match[1]) if match else None


@lru_cache(maxsize=1024)  # a sweep reads the same texts at every point
def parse_quantity(text: str) -> Expression:
    """Parse what stands for a number in a spec: a plain number such as `1/6`, or an expression."""
    if is_plain_number(text):
        return Expression(number=parse_number(text))
    expression = parse_expression(text)
    if ambiguous := _FRACTION_OF_A_PERCENT.search(_normalised(text)):  # by itself, 1/2% is half a percent
        raise HyptoolError(f"{quoted(ambiguous[0])} is ambiguous. Write it like 0.5% or 1 / (2%).")
    return expression


def parse_expression(text: str, conditions: bool = False) -> Expression:
    """Return the tree of an expression. With `conditions` it may also hold comparisons, `and` and `or`."""
    if len(text) > LONGEST:
        raise HyptoolError(f"found {len(text):,} characters, but the most is {LONGEST}.")
    return _Parser(text, conditions).parse()


def _normalised(text: str) -> str:
    return " ".join(text.split()).replace("^", "**").replace("\N{MINUS SIGN}", "-")


def _tokens(text: str) -> list[str]:
    """Split the text. A minus sign with no operand before it joins its decibels: -3dB is about a half."""
    tokens: list[str] = []
    for token in _TOKEN.findall(_normalised(text)):
        follows_operand = len(tokens) > 1 and (
            tokens[-2] == ")" or tokens[-2] not in _SIGNS + _CONDITION_SIGNS
        )
        if tokens[-1:] == ["-"] and not follows_operand and _DECIBELS.fullmatch(token):
            tokens[-1] += token
        else:
            tokens.append(token)
    return tokens


class _Parser:
    def __init__(self, text: str, conditions: bool) -> None:
        self.text, self.conditions = text, conditions
        self.operands: dict[str, str] = {}  # the number or word that each placeholder stands for

    def parse(self) -> Expression:
        signs = _SIGNS + _CONDITION_SIGNS if self.conditions else _SIGNS
        source = [token if token in signs else self.placeholder(token) for token in _tokens(self.text)]
        try:
            tree = ast.parse(" ".join(source), mode="eval")
        except (SyntaxError, RecursionError, MemoryError):
            raise self.unreadable() from None
        return self.build(tree.body, 0)

    def placeholder(self, token: str) -> str:
        if not re.match(rf"-?{DECIMAL}|{NAME}", token):
            raise self.unreadable()
        name = f"operand{len(self.operands)}"
        self.operands[name] = token
        return name

    def unreadable(self) -> HyptoolError:
        commas = ", without commas" if re.search(r"[0-9],[0-9]", self.text) else ""
        signs = "+ - * / ^, comparisons" if self.conditions else "+ - * / ^"
        return HyptoolError(
            f"{quoted(self.text)} is not a number or an expression. Write numbers like 0.05, 5e-8, 1/6, 5% "
            f"or 10dB{commas}, and join them with {signs} or {', '.join(FUNCTIONS)}."
        )

    def build(self, node: ast.expr, depth: int) -> Expression:
        if depth > DEEPEST:
            raise HyptoolError(f"{quoted(self.text)} is nested more than {DEEPEST} deep. Simplify it.")
        match node:
            case ast.Name(placeholder):
                return self.operand(self.operands[placeholder])
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.build(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                return Expression("negative", (self.build(operand, depth + 1),))
            case ast.BinOp(left, sign, right):
                return self.chain(_ARITHMETIC[type(sign)], [left, right], depth)
            case ast.BoolOp(word, operands):
                return self.chain("and" if isinstance(word, ast.And) else "or", operands, depth)
            case ast.Compare(left, [sign], [right]):
                return self.chain(_COMPARISONS[type(sign)], [left, right], depth)
            # The middle is evaluated twice, so a comparison within it would double the work at each level.
            case ast.Compare(left, [first, second], [middle, right]) if not _has_comparison(middle):
                lower = self.chain(_COMPARISONS[type(first)], [left, middle], depth)
                upper = self.chain(_COMPARISONS[type(second)], [middle, right], depth)
                return Expression("and", (lower, upper))
            case ast.Call(ast.Name(placeholder), arguments, []):
                return self.call(self.operands[placeholder], arguments, depth)
        raise self.unreadable()

    def operand(self, token: str) -> Expression:
        if (level := decibels(token)) is not None:
            try:
                return Expression(number=from_decibels(level))
            except HyptoolError as error:
                raise HyptoolError(f"{quoted(token)} {error}") from None
        if not re.match(NAME, token):
            return Expression(number=parse_number(token))
        if token.lower() in FUNCTIONS:
            raise HyptoolError(f"{token} is a function. Write it like {token}(...).")
        return Expression(number=PI) if token.lower() == "pi" else Expression(name=token)

    def call(self, word: str, arguments: list[ast.expr], depth: int) -> Expression:
        function = word.lower()
        if not re.match(NAME, word):
            raise self.unreadable()
        if function not in FUNCTIONS:
            raise HyptoolError(f"no function {quoted(word)}. {choose_from(word, FUNCTIONS)}")
        if function in FUNCTIONS_OF_SEVERAL:
            if len(arguments) < 2:
                raise HyptoolError(f"{function} takes two or more.")
            return self.chain(function, arguments, depth)
        if len(arguments) != 1:
            raise HyptoolError(f"{function} takes one argument.")
        return Expression(function, (self.build(arguments[0], depth + 1),))

    def chain(self, operation: str, nodes: list[ast.expr], depth: int) -> Expression:
        """Return the operation applied to two or more operands, in pairs from the left."""
        operands = [self.build(node, depth + len(nodes) - 1) for node in nodes]
        return reduce(lambda left, right: Expression(operation, (left, right)), operands)


def _has_comparison(node: ast.expr) -> bool:
    return any(isinstance(inner, ast.Compare) for inner in ast.walk(node))
