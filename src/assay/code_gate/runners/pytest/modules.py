"""Reads the Python modules of a run, to tell which code mentions a name."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from assay.code_gate.injected.pytest_plugin.marks import (
    FUNCTIONS,
    MAX_MARKED,
    Function,
    number_of,
    outermost_functions,
    statements_in,
)

_WORD = re.compile(r"[^\W\d]\w*")
_RUNS_NO_CODE = ("TYPE_CHECKING", "typing.TYPE_CHECKING", "t.TYPE_CHECKING", "__name__ == '__main__'")
# These put the function or class that they decorate nowhere but under its own name.
_PLAIN_DECORATORS = frozenset(
    {"property", "setter", "getter", "deleter", "cached_property", "staticmethod", "classmethod", "abstractmethod"}
    | {"overload", "override", "final", "cache", "lru_cache", "contextmanager", "asynccontextmanager", "wraps"}
    | {"dataclass", "total_ordering", "runtime_checkable", "unique", "skip", "skipIf", "skipUnless", "skipif"}
    | {"parametrize", "xfail", "filterwarnings", "usefixtures"}
)


class UnknownReachError(Exception):
    """Its message says why every test must run."""


class Module:
    def __init__(self, path: str, source: bytes) -> None:
        self.path = path
        self.source = source
        self._texts: dict[ast.stmt, bytes] = {}

    @cached_property
    def tree(self) -> ast.Module:
        if len(self.source) > MAX_MARKED:  # its tree would take some 200 times its size
            raise UnknownReachError(f"{self.path} is too large to follow")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise UnknownReachError(f"Assay cannot parse {self.path}") from None
        tree.body = [statement for statement in tree.body if not _never_runs(statement)]
        return tree

    @cached_property
    def functions(self) -> Mapping[str, list[Function]]:
        """A name has several functions if it is overloaded, or defined in both branches of an `if`."""
        functions = defaultdict(list)
        for name, function in outermost_functions(self.tree):
            functions[name].append(function)
        return functions

    @cached_property
    def imports(self) -> list[tuple[str, str, str]]:
        """Returns the module, the name taken from it if any, and the name that is bound, for each import."""
        statements = (node for node in _statements(self.tree) if isinstance(node, ast.Import | ast.ImportFrom))
        return [entry for statement in statements for entry in imports_of(statement)]

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.source.splitlines()

    def text_of(self, node: ast.stmt) -> bytes:
        if node not in self._texts:
            first = (getattr(node, "decorator_list", None) or [node])[0]
            self._texts[node] = b"\n".join(self._lines[first.lineno - 1 : node.end_lineno])
        return self._texts[node]

    def functions_with(self, words: re.Pattern[bytes]) -> Iterator[tuple[int, Function]]:
        """Yields the functions whose text has a match, with their numbers. Walking every function would be slow."""
        for name, functions in self.functions.items() if words.search(self.source) else ():
            matching = (function for function in functions if words.search(self.text_of(function)))
            yield from ((number_of(self.path, name), function) for function in matching)


@lru_cache(64)
def read_module(path: str, source: bytes) -> Module:
    """One check may ask about the same file for several runs."""
    return Module(path, source)


def imports_of(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            yield alias.name, "", alias.asname or alias.name.partition(".")[0]
        else:
            yield "." * statement.level + (statement.module or ""), alias.name, alias.asname or alias.name


def mentions_in(nodes: Iterable[ast.AST]) -> set[str]:
    """A variable is given as it is. An attribute, an imported name and a word in a string have a dot in front."""
    found = set()
    docstrings = set()
    for node in (node for top in nodes for node in ast.walk(top)):
        match node:
            case ast.Name(id=name):
                found.add(name)
            case ast.Attribute(attr=name):
                found.add(f".{name}")
            case ast.Global(names=names):
                found.update(names)
            case ast.Call(func=ast.Attribute(attr="multiple"), keywords=keywords):  # as in `mock.patch.multiple`
                found.update(f".{keyword.arg}" for keyword in keywords)
            case ast.Expr(value=ast.Constant()):
                docstrings.add(node.value)
            case ast.Constant(value=str(text)) | ast.alias(name=text) if node not in docstrings:
                found.update(f".{word}" for word in _WORD.findall(text))
    return found


def parameters_of(function: Function) -> set[str]:
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}


def without_bodies(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the parts of a statement that run as its module loads, and the annotations that code may act on."""
    if isinstance(node, FUNCTIONS):
        yield from (*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults))
        if not has_plain_decorators(node):
            parameters = (part for part in ast.walk(node.args) if isinstance(part, ast.arg))
            yield from filter(None, (node.returns, *(parameter.annotation for parameter in parameters)))
    elif isinstance(node, ast.AnnAssign):
        yield from filter(None, [node.annotation, node.value])
    elif hasattr(node, "body") and not isinstance(node, ast.expr):
        yield from (part for child in ast.iter_child_nodes(node) for part in without_bodies(child))
    else:
        yield node


def has_plain_decorators(definition: Function | ast.ClassDef) -> bool:
    return all(map(_is_plain_decorator, definition.decorator_list))


def last_name(node: ast.AST) -> str:
    """Returns `fixture` for `pytest.fixture(scope="module")`, and `Generic` for `Generic[T]`."""
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def pattern_for(words: Iterable[str]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(re.escape(word.encode()) for word in words) or rb"(?!)")


def _is_plain_decorator(decorator: ast.expr) -> bool:
    if last_name(decorator) == "fixture":
        return {keyword.arg for keyword in getattr(decorator, "keywords", ())} <= {"scope", "params", "ids"}
    return last_name(decorator) in _PLAIN_DECORATORS or ".mark" in mentions_in([getattr(decorator, "func", decorator)])


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in statements_in(node):
        yield child
        yield from _statements(child)


def _never_runs(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and not statement.orelse and ast.unparse(statement.test) in _RUNS_NO_CODE
