"""Small faults in a Python project's source, fixtures and data, by kind and in an order that a seed fixes."""

import ast
import hashlib
import random
import re
from collections import defaultdict
from typing import NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_OPPOSITES = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And}
_SET_UP = re.compile(r"set_?up(_?(class|module|method|function))?", re.IGNORECASE)
_SHARED = re.compile(r"scope=.(class|module|package|session)|set_?up_?(class|module)", re.IGNORECASE)
_FAULTS_PER_DATA_FILE = 6


class Fault(NamedTuple):
    """The bytes of `path` from `start` to `end` become `new`."""

    path: str
    start: int
    end: int
    new: str

    @property
    def digest(self):
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:16]

    def applied_to(self, contents):
        return contents[: self.start] + self.new.encode() + contents[self.end :]


def candidates(clone, data, in_child, lines_run, seed):
    """Returns the faults of each kind.

    `data` and `in_child` are pathspecs of the data files, and of the source that tests run as a child process.
    `lines_run` takes options for pytest, and returns each file's lines that then run in pytest's own process.
    """
    kinds = defaultdict(list)
    data_files = clone.files(*data) if data else []
    child_files = clone.files(*in_child) if in_child else []
    early_lines = lines_run("--setup-only")
    own_lines = lines_run() if in_child else {}
    source_files = clone.files(clone.project.source)
    for path in sorted({*source_files, *clone.files("tests", "conftest.py")} - set(data_files)):
        if not path.endswith(".py"):
            continue
        contents = (clone.root / path).read_bytes()
        early = set(early_lines.get(path, ()))
        for node, function, is_default in _places(ast.parse(contents)):
            if (new := _mutated(node)) is None:
                continue
            if path not in source_files:
                kind = _kind_in_tests(function)
            elif path in child_files and not _has_run(function, own_lines.get(path, ())):
                kind = "child process"
            else:
                kind = _kind_in_source(node, function, is_default, early)
            if kind:
                kinds[kind].append(Fault(path, *span(contents, node), new))
    for path in data_files:
        kinds["data file"] += _data_faults(path, (clone.root / path).read_bytes(), random.Random(f"{seed} {path}"))
    for kind, faults in kinds.items():
        random.Random(f"{seed} {kind}").shuffle(faults)
    return kinds


def span(contents, node):
    lines = contents.splitlines(keepends=True)
    start, end = (sum(map(len, lines[: line - 1])) for line in (node.lineno, node.end_lineno))
    return start + node.col_offset, end + node.end_col_offset


def _places(node, function=None, is_default=False):
    """Yields each node that may be changed, the outermost function around it, and whether it is in a default."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or isinstance(node, ast.JoinedStr | ast.pattern):
        return
    yield node, function, is_default
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns"):
            continue
        inside = function or (node if isinstance(node, FUNCTIONS) else None)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from _places(child, inside, is_default or field in ("defaults", "kw_defaults"))


def _has_run(function, lines):
    return any(function is None or function.body[0].lineno <= line <= function.end_lineno for line in lines)


def _kind_in_source(node, function, is_default, early):
    if is_default:
        return "default"
    if function is None:
        return "constant" if isinstance(node, ast.Constant) else None
    if node.lineno < function.body[0].lineno:  # in a decorator
        return None
    if "cache" in _decorators(function):
        return "cached call"
    return "run in set-up" if node.lineno in early else "function"


def _kind_in_tests(function):
    if function is None or not ("fixture" in _decorators(function) or _SET_UP.fullmatch(function.name)):
        return None
    return "shared fixture" if _SHARED.search(f"{_decorators(function)} {function.name}") else "fixture"


def _decorators(function):
    return " ".join(map(ast.unparse, function.decorator_list))


def _mutated(node):
    match node:
        case ast.Constant(value=bool(value)):
            return repr(not value)
        case ast.Constant(value=int(value) | float(value)):
            return repr(value + 1)
        case ast.Constant(value=str(value)):
            return ascii(f"{value}X")
        case ast.Constant(value=None):
            return "1"
        case ast.Compare():
            return f"(not {ast.unparse(node)})"
        case ast.UnaryOp(op=ast.Not()):
            return f"({ast.unparse(node.operand)})"
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator) if type(operator) in _OPPOSITES:
            return f"({ast.unparse(type(node)(**vars(node) | {'op': _OPPOSITES[type(operator)]()}))})"
        case ast.Return(value=value) if value and not isinstance(value, ast.Constant):
            return "return None"
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Raise():
            return "pass"
    return None


def _data_faults(path, contents, chance):
    """Some lines are deleted, and some words replaced."""
    lines = [Fault(path, *line.span(), "") for line in re.finditer(rb"(?m)^.*\w.*\n?", contents)]
    words = [Fault(path, *word.span(), "7x") for word in re.finditer(rb"\w+", contents)]
    half = _FAULTS_PER_DATA_FILE // 2
    return [*chance.sample(lines, min(half, len(lines))), *chance.sample(words, min(half, len(words)))]
