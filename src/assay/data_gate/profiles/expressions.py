"""The small language of `derive`, `checks` and `select`. Python parses it; only what the tables below name is run."""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from assay.data_gate.vocabulary import DATE, DATETIME, NUMBER, TEXT, TIME, TRUTH

MAX_EXPRESSION = 500
BLANK = "blank"

Run = Callable[[Sequence[Any]], Any]


def _days(count: int | Decimal) -> timedelta:
    if count != int(count):
        raise ValueError("a part of a day")
    return timedelta(int(count))


def _rounded(number: int | Decimal, places: int | Decimal = 0) -> Decimal:
    return Decimal(number).quantize(Decimal(1).scaleb(-int(places)), ROUND_HALF_UP)


def _alike(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Python's TypeError for one time with a zone and one without would pass for an empty cell."""

    def checked(first: Any, second: Any) -> Any:
        if first and second and (first.tzinfo is None) != (second.tzinfo is None):
            raise ValueError("only one of two times has a zone")
        return function(first, second)

    return checked


def _between(seconds: int) -> Callable[[Any, Any], Decimal]:
    def between(start: Any, end: Any) -> Decimal:
        if isinstance(start, time):
            start, end = (datetime.combine(date.min, clock) for clock in (start, end))
        return Decimal((end - start) // timedelta.resolution) / (seconds * 10**6)

    return _alike(between)


# By name and the kinds of the operands: the kind of the result, and how to get it.
_OPERATIONS: dict[tuple[str, ...], tuple[str, Callable[..., Any]]] = {
    ("Add", NUMBER, NUMBER): (NUMBER, operator.add),
    ("Add", TEXT, TEXT): (TEXT, operator.add),
    ("Add", DATE, NUMBER): (DATE, lambda day, count: day + _days(count)),
    ("Add", NUMBER, DATE): (DATE, lambda count, day: day + _days(count)),
    ("Sub", NUMBER, NUMBER): (NUMBER, operator.sub),
    ("Sub", DATE, NUMBER): (DATE, lambda day, count: day - _days(count)),
    ("Sub", DATE, DATE): (NUMBER, lambda late, early: (late - early).days),
    ("Mult", NUMBER, NUMBER): (NUMBER, lambda left, right: Decimal(left) * right),
    ("Div", NUMBER, NUMBER): (NUMBER, lambda left, right: Decimal(left) / right),
    ("FloorDiv", NUMBER, NUMBER): (NUMBER, lambda left, right: Decimal(left) // right),
    ("Mod", NUMBER, NUMBER): (NUMBER, lambda left, right: Decimal(left) % right),
    ("USub", NUMBER): (NUMBER, operator.neg),
    ("Not", TRUTH): (TRUTH, lambda truth: not _known(truth)),
    ("abs", NUMBER): (NUMBER, abs),
    ("round", NUMBER): (NUMBER, _rounded),
    ("round", NUMBER, NUMBER): (NUMBER, _rounded),
    ("len", TEXT): (NUMBER, len),
    ("date", TEXT): (DATE, date.fromisoformat),
    ("date", DATETIME): (DATE, datetime.date),
    ("time", TEXT): (TIME, lambda text: time.fromisoformat(text).replace(tzinfo=None)),
    ("time", DATETIME): (TIME, datetime.time),
    ("datetime", TEXT): (DATETIME, datetime.fromisoformat),
    ("datetime", DATE, TIME): (DATETIME, datetime.combine),
    **{("hours", kind, kind): (NUMBER, _between(3600)) for kind in (DATETIME, TIME)},
    **{("minutes", kind, kind): (NUMBER, _between(60)) for kind in (DATETIME, TIME)},
    **{(pick.__name__, kind, kind): (kind, _alike(pick)) for pick in (min, max) for kind in (DATETIME, TIME)},
    **{(pick.__name__, kind, kind): (kind, pick) for pick in (min, max) for kind in (NUMBER, DATE)},
}
_COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
_WORDS = {"true": (TRUTH, True), "false": (TRUTH, False), "blank": (BLANK, None)}


class Expression(NamedTuple):
    text: str
    names: tuple[str, ...]
    kind: str
    run: Run  # on the values of `names`. An empty cell is None, and raises TypeError where it cannot be used.


def compile_expression(text: str, kinds: Mapping[str, str]) -> Expression:
    """Raises ValueError with the cause."""
    if len(text) > MAX_EXPRESSION:
        raise ValueError(f"it is longer than {MAX_EXPRESSION} characters")
    compiler = _Compiler(kinds)
    try:
        kind, run = compiler.of(ast.parse(" ".join(text.strip().splitlines()), mode="eval").body)
    except SyntaxError as error:
        raise ValueError(f"{text!r} is not an expression: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"{text!r} is not an expression") from None
    if not compiler.names:
        raise ValueError(f"{text!r} names no field")
    return Expression(text, tuple(compiler.names), kind, run)


def _known(value: Any) -> Any:
    if value is None:
        raise TypeError("an empty cell")
    return value


class _Compiler:
    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = kinds
        self.names: list[str] = []

    def of(self, node: ast.expr) -> tuple[str, Run]:
        match node:
            case ast.Name(name):
                return self._name(name)
            case ast.Constant(math.inf):
                raise ValueError("a number in it is too large")
            case ast.Constant(bool() | str() as constant):
                return TRUTH if isinstance(constant, bool) else TEXT, lambda _: constant
            case ast.Constant(int() | float() as literal):
                number = Decimal(repr(literal))
                return NUMBER, lambda _: number
            case ast.BinOp(left, op, right):
                return self._operation(node, type(op).__name__, (left, right))
            case ast.UnaryOp(sign, operand):
                return self._operation(node, type(sign).__name__, (operand,))
            case ast.Call(ast.Name(name), operands, []):
                return self._operation(node, name, operands)
            case ast.BoolOp(joint, operands):
                parts = [self._truth(part) for part in operands]
                every = all if isinstance(joint, ast.And) else any
                return TRUTH, lambda values: every(_known(part(values)) for part in parts)
            case ast.Compare(left, ops, others):
                tests = [self._compare(op, *pair) for op, pair in zip(ops, pairwise([left, *others]), strict=True)]
                return TRUTH, lambda values: all(test(values) for test in tests)
            case ast.IfExp(condition, then, otherwise):
                holds = self._truth(condition)
                kind, first = self.of(then)
                other, second = self.of(otherwise)
                if other in (kind, BLANK):
                    return kind, lambda values: first(values) if _known(holds(values)) else second(values)
        raise ValueError(f"{ast.unparse(node)} is not part of the language")

    def _name(self, name: str) -> tuple[str, Run]:
        if name in self._kinds:
            if name not in self.names:
                self.names.append(name)
            return self._kinds[name], operator.itemgetter(self.names.index(name))
        if name not in _WORDS:
            raise ValueError(f"{name} is not a field of the profile: it has no [fields.{name}]")
        kind, value = _WORDS[name]
        return kind, lambda _: value

    def _truth(self, node: ast.expr) -> Run:
        kind, run = self.of(node)
        if kind != TRUTH:
            raise ValueError(f"{ast.unparse(node)} is {kind}, where true or false is needed")
        return run

    def _operation(self, node: ast.expr, name: str, operands: Sequence[ast.expr]) -> tuple[str, Run]:
        if name not in {key[0] for key in _OPERATIONS}:
            raise ValueError(f"{ast.unparse(node)} is not part of the language")
        parts = [self.of(operand) for operand in operands]
        kinds = [kind for kind, _ in parts]
        runs = [run for _, run in parts]
        if (name, *kinds) not in _OPERATIONS:
            raise ValueError(f"{ast.unparse(node)} cannot be worked out from {' and '.join(kinds) or 'nothing'}")
        kind, function = _OPERATIONS[name, *kinds]
        return kind, lambda values: function(*[run(values) for run in runs])

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> Run:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple):
            tests = [self._compare(ast.Eq(), left, item) for item in right.elts]
            return lambda values: any(test(values) for test in tests) == isinstance(op, ast.In)
        if type(op).__name__ not in _COMPARISONS:
            raise ValueError("compare with ==, !=, <, <=, >, >=, or with `in` and a list")
        kind, first = self.of(left)
        other, second = self.of(right)
        compare = _COMPARISONS[type(op).__name__]
        if kind != other and BLANK not in (kind, other):
            raise ValueError(f"{ast.unparse(left)} is {kind}, and {ast.unparse(right)} is {other}")
        compare = _alike(compare) if kind == other == DATETIME else compare
        return lambda values: compare(first(values), second(values))
