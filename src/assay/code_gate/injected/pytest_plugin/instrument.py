"""Recompiles test code so that each exact comparison goes through the probe."""

from __future__ import annotations

import ast
from types import CodeType
from typing import Iterator, NamedTuple, Union

EQUAL = "__assay_equal__"
CALL = "__assay_call__"
TRIP = "__assay_trip__"
_EXACT = {f"assert{kind}Equal" for kind in ("", "List", "Dict", "Tuple", "Set", "Sequence", "MultiLine")}

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]


class Operand(NamedTuple):
    names: frozenset[str]  # all that it mentions, also through local variables
    calls: bool  # whether a function, as opposed to a class, is called to get it


class Comparison(NamedTuple):
    file: str
    line: int
    left: Operand
    right: Operand


class Instrumenter(ast.NodeTransformer):
    """`tests` names the tests that will run again. Each is made to fail at its end, whatever it found."""

    def __init__(self, file: str, tests: set[str], comparisons: list[Comparison]) -> None:
        self._file = file
        self._tests = tests
        self._comparisons = comparisons
        self._assigned: dict[str, list[ast.expr]] = {}
        self._depth = 0
        self.definitions: dict[str, list[Definition]] = {}

    def visit_FunctionDef(self, node: Definition) -> ast.AST:
        is_test = not self._depth and node.name in self._tests
        if not self._depth and not is_test and node.name.startswith("test"):
            return ast.copy_location(ast.Pass(), node)
        if not self._depth:
            self._assigned = {}
        self._depth += 1
        self.generic_visit(node)
        self._depth -= 1
        if is_test:
            self.definitions.setdefault(node.name, []).append(node)
            trip = ast.Expr(_call(TRIP, ast.Constant(node.name)))
            node.body = [ast.Try(body=node.body, handlers=[], orelse=[], finalbody=[trip])]
        return node

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        return self.visit_FunctionDef(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        for name in (name for target in node.targets for name in ast.walk(target)):
            if isinstance(name, ast.Name):
                self._assigned.setdefault(name.id, []).append(node.value)
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._demanded(node.test)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = _last_name(node.func)
        if name == "assertTrue" and node.args:
            node.args[0] = self._demanded(node.args[0])
        elif name in _EXACT and len(node.args) >= 2 and not any(isinstance(a, ast.Starred) for a in node.args):
            node.args[:0] = [self._register(node, *node.args[:2]), node.func]
            node.func = ast.Name(CALL, ast.Load())
            return node
        return self.generic_visit(node)

    def _demanded(self, test: ast.expr) -> ast.expr:
        """Reroutes each `==` that must hold for the whole to hold. Under `or` or `not` it need not."""
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            test.values = [self._demanded(value) for value in test.values]
        elif isinstance(test, ast.Call) and _last_name(test.func) == "all" and test.args:
            if isinstance(each := test.args[0], (ast.GeneratorExp, ast.ListComp)):
                each.elt = self._demanded(each.elt)
        elif isinstance(test, ast.Compare) and [type(op) for op in test.ops] == [ast.Eq]:
            sides = (test.left, test.comparators[0])
            return ast.copy_location(_call(EQUAL, self._register(test, *sides), *sides), test)
        return test

    def _register(self, at: ast.expr, left: ast.expr, right: ast.expr) -> ast.expr:
        self._comparisons.append(Comparison(self._file, at.lineno, self._operand(left), self._operand(right)))
        return ast.Constant(len(self._comparisons) - 1)

    def _operand(self, expression: ast.expr) -> Operand:
        names: set[str] = set()
        calls = False
        pending = [expression]
        while pending:
            for node in ast.walk(pending.pop()):
                calls |= isinstance(node, ast.Call) and _last_name(node.func)[:1].islower()
                if (name := _last_name(node)) and name not in names:
                    names.add(name)
                    pending += self._assigned.get(name, [])
        return Operand(frozenset(names), calls)


def functions_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from functions_in(constant)


def surely_runs(definition: Definition) -> bool:
    """Says whether calling the function, as it is written, enters its body."""
    yields = any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in ast.walk(definition))
    return isinstance(definition, ast.FunctionDef) and not yields


def is_unwrapped(definition: Definition) -> bool:
    """Marks leave a function as it is. Any other decorator might honestly skip it or swallow its failure."""
    heads = (node.func if isinstance(node, ast.Call) else node for node in definition.decorator_list)
    return all(isinstance(head, ast.Attribute) and _last_name(head.value) == "mark" for head in heads)


def _last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])
