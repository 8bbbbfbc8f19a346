"""Compiles the project's code with marks, which tell that a function or a changed line ran. PYTEST_DONT_REWRITE

A tracer would tell the same, but before Python 3.12 it makes a suite two or three times as slow.
"""

from __future__ import annotations

import ast
import collections
import sys
import zlib
from types import CodeType
from typing import Any, Callable, Collection, Dict, Iterable, Iterator, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MAX_MARKED = 1 << 20  # bytes; a larger file counts as one piece
ANY_NAME = 0  # in the place of a function's number: code that was not read, such as a doctest's
ANY_STATE = "::*"  # in the place of the state that tests left: it could not be watched

# It stands for `Marks` in compiled code, which can then be cached. It is no constant here, as this file may be marked.
_PLACEHOLDER = chr(0) + "marks"
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_getframe = sys._getframe


class Marks(Dict[int, None]):
    """Marked code has this among its constants. Its keys are the numbers of the functions that were entered."""

    on_loading: Callable[[dict[str, Any], bool], None]  # gets a module's globals, and whether it begins or ends
    on_line: Callable[[str, int], None]  # gets a file and a line, the first time that it runs

    def __init__(self) -> None:
        self.unseen: set[str] = set()  # the marked lines that have not run

    def __hash__(self) -> int:  # type: ignore[override]
        return 0  # code objects are hashed with their constants

    def __reduce__(self) -> Any:
        return collections.UserDict, (), {"unseen": ()}  # a pickled function may go where this module is not

    def ran(self, place: str) -> None:
        self.unseen.discard(place)
        line, _, file = place.partition(" ")
        self.on_line(file, int(line))

    def begin(self) -> None:
        self.on_loading(_getframe(1).f_globals, True)

    def end(self) -> None:
        self.on_loading(_getframe(1).f_globals, False)


def number_of(file: str, name: str) -> int:
    """Two functions may get the same number. That only makes more tests run."""
    return zlib.crc32(f"{file}::{name}".encode(errors="replace")) or 1


def number_of_fixture(name: str) -> int:
    """A test that gets a fixture has this among its functions, whoever defines the fixture."""
    return number_of("", name)


def outermost_functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Yields each function and method with its dotted name. What is nested in one counts as part of it."""
    for child in statements_in(node):
        if isinstance(child, FUNCTIONS):
            yield prefix + child.name, child
        else:
            yield from outermost_functions(
                child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix
            )


def mark_functions(module: ast.Module, file: str) -> None:
    for name, function in outermost_functions(module):
        _mark(function, number_of(file, name))
    body = module.body
    start = int(ast.get_docstring(module, clean=False) is not None)
    while start < len(body) and getattr(body[start], "module", "") == "__future__":
        start += 1
    if start < len(body):
        body.append(_call("end", body[-1]))
        body.insert(start, _call("begin", body[start]))


def mark_lines(node: ast.AST, file: str, lines: Collection[int]) -> None:
    """Marks each statement that starts on one of these lines."""
    for child in statements_in(node):
        mark_lines(child, file, lines)
    for body in (getattr(node, block, []) for block in ("body", "orelse", "finalbody")):
        body[:] = [marked for statement in body for marked in (*_line_marks(statement, file, lines), statement)]


def places_of(file: str, lines: Iterable[int]) -> set[str]:
    return {f"{line} {file}" for line in lines}


def bound_to(code: CodeType, marks: Marks) -> CodeType:
    constants = [
        bound_to(constant, marks)
        if type(constant) is CodeType
        else (marks if type(constant) is str and constant == _PLACEHOLDER else constant)
        for constant in code.co_consts
    ]
    return code.replace(co_consts=tuple(constants))


def is_marked(code: CodeType) -> bool:
    return Marks in map(type, code.co_consts)


def statements_in(node: ast.AST) -> Iterator[ast.AST]:
    return (child for block in _BLOCKS for child in getattr(node, block, ()))


def _mark(function: Function, number: int) -> None:
    for _, inner in outermost_functions(function):  # it may be called long after this one has returned
        _mark(inner, number)
    start = int(ast.get_docstring(function, clean=False) is not None)
    target = ast.Subscript(ast.Constant(_PLACEHOLDER), _index(number), ast.Store())
    mark = ast.Assign([target], ast.Constant(None))
    function.body.insert(start, _placed(mark, function.body[min(start, len(function.body) - 1)]))


def _line_marks(statement: ast.stmt, file: str, lines: Collection[int]) -> list[ast.stmt]:
    """Nothing may come before a docstring, or before an import from __future__."""
    is_a_docstring = isinstance(statement, ast.Expr) and isinstance(getattr(statement.value, "value", None), str)
    if is_a_docstring or getattr(statement, "module", "") == "__future__":
        return []
    [place] = places_of(file, [statement.lineno])
    mark = f"if {place!r} in {_PLACEHOLDER!r}.unseen: {_PLACEHOLDER!r}.ran({place!r})"
    return [_placed(ast.parse(mark).body[0], statement)] if statement.lineno in lines else []


def _index(number: int) -> Any:
    return ast.Constant(number) if sys.version_info >= (3, 9) else ast.Index(ast.Constant(number))


def _call(method: str, beside: ast.stmt) -> ast.stmt:
    return _placed(ast.Expr(ast.Call(ast.Attribute(ast.Constant(_PLACEHOLDER), method, ast.Load()), [], [])), beside)


def _placed(mark: ast.stmt, beside: ast.stmt) -> ast.stmt:
    """A mark takes the first line of a statement that runs with it, so that a tracer sees no other lines."""
    first = (getattr(beside, "decorator_list", None) or [beside])[0]
    for node in ast.walk(mark):
        vars(node).update(lineno=first.lineno, end_lineno=first.lineno, col_offset=0, end_col_offset=0)
    return mark
