"""A user's function of theta: parsed into a tree of known operations, never run as code.

Values are mpmath numbers, so that nothing underflows and `1 - theta` keeps its digits. As with floats,
a pole is infinite and a value outside a function's domain is NaN.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.numerics.numbers import DECIMAL, parse_number

Real = Any  # an mpf, which carries its context

LONGEST = 500
DEEPEST = 150
LARGEST_EXPONENT = 1e18
GRAMMAR = "Use theta, numbers, + - * / **, comparisons, log, exp, sqrt, abs, min and max."


def _divide(x: Real, y: Real) -> Real:
    return x / y if y else x * x.context.inf


def _exp(x: Real) -> Real:
    return x.context.exp(x * x.context.inf if abs(x) > LARGEST_EXPONENT else x)


def _log(x: Real) -> Real:
    return x.context.ln(x) if x >= 0 else x.context.nan


def _sqrt(x: Real) -> Real:
    return x.context.sqrt(x) if x >= 0 else x.context.nan


def _power(x: Real, y: Real) -> Real:
    if abs(y) < 1000 and y == int(y):
        return x ** int(y) if y >= 0 else _divide(x.context.one, x ** -int(y))
    if x < 0 and x.context.isint(y):
        return _power(-x, y) * (1 if x.context.isint(y / 2) else -1)
    return _exp(y * _log(x))


def _ordered(choose: Callable[[Real, Real], Real], x: Real, y: Real) -> Real:
    """A comparison, min or max, none of which may hide a NaN."""
    return x.context.nan if x != x or y != y else x.context.mpf(choose(x, y))


@dataclass(frozen=True)
class Operation:
    apply: Callable[..., Real]
    # From the arguments: an expression near whose zeros the operation may jump, bend or blow up.
    trouble: Callable[..., "Expression"] | None = None


def _first(x: "Expression", *_: "Expression") -> "Expression":
    return x


def _choice(choose: Callable[[Real, Real], Real]) -> Operation:
    return Operation(partial(_ordered, choose), lambda x, y: Expression(OPERATORS[ast.Sub], (x, y)))


OF_ONE = {
    "log": Operation(_log, _first),
    "exp": Operation(_exp, _first),
    "sqrt": Operation(_sqrt, _first),
    "abs": Operation(abs, _first),
}
OF_SEVERAL = {"min": _choice(min), "max": _choice(max)}
OPERATORS: dict[type, Operation] = {
    ast.UAdd: Operation(operator.pos),
    ast.USub: Operation(operator.neg),
    ast.Add: Operation(operator.add),
    ast.Sub: Operation(operator.sub),
    ast.Mult: Operation(operator.mul),
    ast.Div: Operation(_divide, lambda _, y: y),
    ast.Pow: Operation(_power, _first),
    ast.Lt: _choice(operator.lt),
    ast.LtE: _choice(operator.le),
    ast.Gt: _choice(operator.gt),
    ast.GtE: _choice(operator.ge),
    ast.Eq: _choice(operator.eq),
    ast.NotEq: _choice(operator.ne),
    ast.And: Operation(partial(_ordered, lambda x, y: bool(x and y))),
    ast.Or: Operation(partial(_ordered, lambda x, y: bool(x or y))),
}


@dataclass(frozen=True)
class Expression:
    """An operation on its arguments, or else a number, or else theta."""

    operation: Operation | None = None
    arguments: tuple["Expression", ...] = ()
    number: Fraction | None = None

    def __call__(self, theta: Real) -> Real:
        if self.operation:
            return self.operation.apply(*[argument(theta) for argument in self.arguments])
        return theta if self.number is None else theta.context.fdiv(*self.number.as_integer_ratio())

    def parts(self) -> Iterator["Expression"]:
        """Every subexpression, innermost first."""
        for argument in self.arguments:
            yield from argument.parts()
        yield self

    def troubles(self) -> list["Expression"]:
        """Functions of theta, innermost first, away from whose zeros the expression is smooth."""
        found = dict.fromkeys(
            part.operation.trouble(*part.arguments)
            for part in self.parts()
            if part.operation and part.operation.trouble
        )
        return [trouble for trouble in found if trouble != THETA and THETA in trouble.parts()]


THETA = Expression()


def parse_expression(text: str) -> Expression:
    if len(text) > LONGEST:
        raise HyptoolError(f"found {len(text):,} characters, but the most is {LONGEST}.")
    unreadable = HyptoolError(f"cannot read {quoted(text)}. {GRAMMAR}")
    source = " ".join(text.lower().split()).replace("^", "**").replace("\N{MINUS SIGN}", "-")
    source = source.replace("\N{GREEK SMALL LETTER THETA}", "theta")
    if not re.fullmatch(r"[a-z0-9 .,()%*/<>=!+-]+", source):
        raise unreadable
    try:
        # Quoting the numbers keeps them exact, and lets them be written as anywhere else: 5%, 007.
        tree = ast.parse(re.sub(rf"(?<![a-z0-9.])({DECIMAL}%?)", r" ('\1') ", source).strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise unreadable from None

    def build(node: ast.expr, depth: int) -> Expression:
        if depth > DEEPEST:
            raise HyptoolError(f"{quoted(text)} is nested more than {DEEPEST} deep. Simplify it.")

        def chain(operation: Operation, nodes: list[ast.expr]) -> Expression:
            return _fold(operation, [build(each, depth + len(nodes) - 1) for each in nodes])

        match node:
            case ast.Constant(str(number)):
                return Expression(number=parse_number(number))
            case ast.Name("theta"):
                return THETA
            case ast.Name(name) if name not in OF_ONE | OF_SEVERAL:
                raise HyptoolError(f"{quoted(name)} is not known. Call the proportion theta.")
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return Expression(OPERATORS[type(sign)], (build(operand, depth + 1),))
            case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                return chain(OPERATORS[type(sign)], [left, right])
            case ast.BoolOp(word, values):
                return chain(OPERATORS[type(word)], values)
            case ast.Compare(left, signs, others) if len(signs) <= 2 and {*map(type, signs)} <= {*OPERATORS}:
                if len(signs) == 2 and any(isinstance(inner, ast.Compare) for inner in ast.walk(others[0])):
                    raise unreadable  # the middle is evaluated twice, so nesting would double the work
                pairs = zip(signs, [left, *others], others, strict=False)
                return _fold(OPERATORS[ast.And], [chain(OPERATORS[type(s)], [x, y]) for s, x, y in pairs])
            case ast.Call(ast.Name(name), [argument], []) if name in OF_ONE:
                return Expression(OF_ONE[name], (build(argument, depth + 1),))
            case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in OF_SEVERAL:
                return chain(OF_SEVERAL[name], arguments)
            case ast.Call(ast.Name(name)) if name in OF_ONE | OF_SEVERAL:
                raise HyptoolError(f"{name} takes {'one argument' if name in OF_ONE else 'two or more'}.")
            case ast.Call(ast.Name(name)) if name != "theta":
                raise HyptoolError(f"no function {quoted(name)}. {choose_from(name, OF_ONE | OF_SEVERAL)}")
        raise unreadable

    return build(tree.body, 0)


def _fold(operation: Operation, operands: list[Expression]) -> Expression:
    return reduce(lambda left, right: Expression(operation, (left, right)), operands)
