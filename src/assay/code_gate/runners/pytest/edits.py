"""Compares two versions of a Python module, and says which functions and names the edit has changed.

It raises `UnknownReachError` for an edit that may change what loading the module does, as a changed constant may.
"""

import ast
import copy
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from assay.code_gate.injected.pytest_plugin.marks import FUNCTIONS, Function, number_of, outermost_functions
from assay.code_gate.runners.pytest.modules import (
    Module,
    UnknownReachError,
    imports_of,
    last_name,
    mentions_in,
)
from assay.code_gate.runners.pytest.program import Name, Program

_CALLED_BY_PYTEST = ("pytest_", "setup", "teardown", "setUp", "tearDown")
_Key = tuple[str, str, int]  # a statement's kind, its name or text, and how many like it came before


class ModuleEdit:
    def __init__(self, old: Module, new: Module, program: Program, *, holds_tests: bool) -> None:
        self.module = new
        self._old = old
        self._program = program
        self._holds_tests = holds_tests
        self.functions: set[int] = set()  # those that may now behave differently
        self.names: set[Name] = set()  # those that may now mean something else
        self.tests: set[str] = set()  # the names of classes and functions whose tests may; "" stands for all its own
        self.inherited_tests: set[str] = set()  # such names that hold in any file
        self.statements: set[ast.AST] = set()  # the new or changed ones, whose effect has been judged
        self._written: list[Function] = []
        self._compare_bodies()
        self._compare(old.tree.body, new.tree.body, None)

    def _compare_bodies(self) -> None:
        old, new = self._old, self.module
        for name in {*old.functions, *new.functions}:
            before, after = old.functions.get(name, []), new.functions.get(name, [])
            if [*map(old.text_of, before)] != [*map(new.text_of, after)] and _dump(before) != _dump(after):
                self.functions.add(number_of(new.path, name))
                self._written += after

    def _compare(self, old: Sequence[ast.stmt], new: Sequence[ast.stmt], holder: ast.ClassDef | None) -> None:
        before, after = dict(_keyed(old)), dict(_keyed(new))
        if [key for key in before if key in after] != [key for key in after if key in before]:
            raise self._unknown("has its statements in another order")
        for key in {**before, **after}:
            was, now = before.get(key), after.get(key)
            if isinstance(was, ast.ClassDef) and isinstance(now, ast.ClassDef) and _head(was) == _head(now):
                self._compare(was.body, now.body, now)
                if holder and not self._is_same(was, now):  # a nested class may hold the outer one's options
                    self._class_changed(holder)
            elif not (was and now and self._is_same(was, now)):
                self.statements.update([now] if now else [])
                is_replaced = bool(was and now and _decorators(was) == _decorators(now))
                for statement in filter(None, (was, now)):
                    self._changed(statement, holder, is_new=was is None, is_replaced=is_replaced)

    def _is_same(self, was: ast.stmt, now: ast.stmt) -> bool:
        if isinstance(was, ast.Import | ast.ImportFrom) or self._old.text_of(was) == self.module.text_of(now):
            return True
        return _dump([_outline(was)]) == _dump([_outline(now)])

    def _changed(self, statement: ast.stmt, holder: ast.ClassDef | None, *, is_new: bool, is_replaced: bool) -> None:
        if isinstance(statement, FUNCTIONS):
            self._function_changed(statement, holder, is_replaced=is_replaced)
        elif _is_a_comment(statement) and holder is None:
            self.names.add((self.module.path, "__doc__"))
        elif holder is not None:
            self._check_declaration(statement)
            self._class_changed(holder)
            self.names.update(("", name) for name in targets_of(statement))
        elif isinstance(statement, ast.ClassDef):
            self._class_changed(statement)
            for member in statement.body:
                self._changed(member, statement, is_new=is_new, is_replaced=False)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            self._import_changed(statement, self.module if is_new else self._old)
        else:
            self._constant_changed(statement, is_new=is_new)

    def _function_changed(self, function: Function, holder: ast.ClassDef | None, *, is_replaced: bool) -> None:
        name = function.name
        if self._holds_tests and name.startswith("test") and "fixture" not in map(last_name, function.decorator_list):
            # It may take the place of a test that is inherited or imported.
            may_override = holder is None or any(last_name(base) != "TestCase" for base in holder.bases)
            self.tests.update([name] if may_override else [])
            self.inherited_tests.update([name] if holder and self._program.may_be_inherited(holder) else [])
            return
        is_special = name.startswith("__") and name.endswith("__")
        if not self._program.is_plain(function) or (
            holder is None and (is_special or name.startswith(_CALLED_BY_PYTEST))
        ):
            raise self._unknown(f"changes how {name} is declared")
        self.names.add(("" if holder else self.module.path, name))
        if holder and (is_special or not is_replaced or name.startswith(_CALLED_BY_PYTEST)):
            self._class_changed(holder)

    def _class_changed(self, cls: ast.ClassDef) -> None:
        if not self._program.is_plain(cls):
            raise self._unknown(f"changes the class {cls.name}, which may be used without being named")
        self.names.add((self.module.path, cls.name))
        self.tests.add(cls.name)
        methods = (name for name in self.module.functions if cls.name in name.split(".")[:-1])
        self.functions.update(number_of(self.module.path, name) for name in methods)

    def _import_changed(self, statement: ast.Import | ast.ImportFrom, side: Module) -> None:
        [(source, name, bound)] = imports_of(statement)
        may_serve_pytest = side.path in self._program.frozen and not self._holds_tests  # with a fixture or a hook
        is_used = bound in mentions_in([side.tree]) or (self._program.is_own(source) and not may_serve_pytest)
        if name == "*" or source == "__future__" or not is_used:
            raise self._unknown(f"changes an import of {source}")
        self.names.add((self.module.path, bound))
        self.tests.add(bound)
        if self._holds_tests and self._program.is_own(source) and bound not in mentions_in([side.tree]):
            self.tests.add("")  # it may be a fixture

    def _constant_changed(self, statement: ast.stmt, *, is_new: bool) -> None:
        """An installed package may read a constant that no code of the project names, as Django reads settings."""
        self._check_declaration(statement)
        names = targets_of(statement)
        if names == ["__all__"]:
            names += _exported(self._old) ^ _exported(self.module)
        elif self._holds_tests and "pytest_plugins" not in names:
            self.tests.update([] if is_new and self._is_for_new_code(names) else [""])
        elif not (is_new and self._is_for_new_code(names)):
            raise self._unknown(f"changes {names[0] if names else 'a statement'} at its top level")
        self.names.update((self.module.path, name) for name in names)

    def _is_for_new_code(self, names: Collection[str]) -> bool:
        if not self._old.source:
            return True
        return mentions_in(self._written).issuperset(names) and mentions_in([self._old.tree]).isdisjoint(names)

    def _check_declaration(self, statement: ast.stmt) -> None:
        """A declaration gives names to a value, and calls nothing of the project's to get it."""
        if _is_a_comment(statement):
            return
        if not targets_of(statement):
            raise self._unknown(f"changes what it does as it loads, at line {statement.lineno}")
        imports = (*self._old.imports, *self.module.imports)
        foreign = {bound for source, _, bound in imports if not self._program.is_own(source)} | _HARMLESS_BUILTINS
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
            if {name for name in mentions_in([call.func]) if not name.startswith(".")} - foreign:
                raise self._unknown(f"changes a call that it makes as it loads, at line {statement.lineno}")

    def _unknown(self, what: str) -> UnknownReachError:
        return UnknownReachError(f"{self.module.path} {what}")


_HARMLESS_BUILTINS = frozenset(
    {"object", "frozenset", "set", "list", "tuple", "dict", "range", "str", "bytes", "int", "float", "len", "sorted"}
    | {"chr", "ord", "zip", "min", "max", "sum", "enumerate", "type"}
)


def _keyed(statements: Sequence[ast.stmt]) -> Iterator[tuple[_Key, ast.stmt]]:
    """An import of several names counts as one statement for each."""
    seen: Counter[tuple[str, str]] = Counter()
    for statement in statements:
        for part in _split(statement):
            if isinstance(part, ast.Import | ast.ImportFrom):
                kind = ("import", repr(next(imports_of(part))))
            else:
                kind = (type(part).__name__, getattr(part, "name", None) or " ".join(targets_of(part)))
            yield (*kind, seen[kind]), part
            seen[kind] += 1


def _split(statement: ast.stmt) -> Iterator[ast.stmt]:
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        yield statement
        return
    for alias in sorted(statement.names, key=lambda alias: alias.name):
        single = copy.copy(statement)
        single.names = [alias]
        yield single


def _outline(statement: ast.stmt) -> ast.stmt:
    """Returns a copy without what only a call runs. To call a generator runs nothing, so that much stays."""
    if isinstance(statement, FUNCTIONS):
        function = copy.copy(statement)
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(statement))
        function.body = [ast.Expr(ast.Constant(fact)) for fact in (ast.get_docstring(statement, clean=False), yields)]
        return function
    outline = copy.deepcopy(statement) if any(outermost_functions(statement)) else statement
    for _, inner in outermost_functions(outline):
        vars(inner).update(vars(_outline(inner)))
    return outline


def _head(cls: ast.ClassDef) -> list[str]:
    return _dump([*cls.decorator_list, ast.Pass(), *cls.bases, *cls.keywords, *getattr(cls, "type_params", ())])


def _decorators(statement: ast.stmt) -> list[str]:
    return _dump(getattr(statement, "decorator_list", ()))


def _dump(nodes: Sequence[ast.AST]) -> list[str]:
    return [ast.dump(node) for node in nodes]


def _is_a_comment(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def targets_of(statement: ast.stmt) -> list[str]:
    """Returns the names that a statement assigns to, if that is all it does."""
    match statement:
        case ast.Assign(targets=targets) if all(isinstance(target, ast.Name) for target in targets):
            return list(map(last_name, targets))
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def _exported(module: Module) -> set[str]:
    """Without a list, a star takes every public name."""
    lists = [statement for statement in module.tree.body if targets_of(statement) == ["__all__"]]
    if not lists and module.source:
        raise UnknownReachError(f"{module.path} gains or loses its __all__")
    return {word.removeprefix(".") for word in mentions_in(lists)} - {"__all__"}
