"""Answers questions about all the modules that a run loaded: who uses a name, and who may find it unnamed."""

import ast
import builtins
import collections.abc
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from assay.code_gate.injected.pytest_plugin.marks import Function
from assay.code_gate.runners.pytest.modules import (
    Module,
    has_plain_decorators,
    last_name,
    mentions_in,
    parameters_of,
    pattern_for,
    read_module,
)

Name = tuple[str, str]  # a module's path and one of its globals; or no path, and an attribute of any object

_PLAIN_BASES = frozenset(
    {*vars(builtins), *collections.abc.__all__, "ABC", "Generic", "Protocol", "NamedTuple", "TypedDict", "TestCase"}
    | {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag", "IsolatedAsyncioTestCase"}
)
_OWN_NAMES = frozenset({"globals", "locals", "vars", "dir", "eval", "exec", ".__globals__"})
_ANY_MODULE = frozenset({".modules", "import_module", ".import_module", "__import__", "getmodule", ".getmodule"})
_LISTINGS = frozenset({"dir", "vars", "getmembers", ".getmembers", ".__dict__", ".__all__"})
_NAMES_ONE_MEMBER = ("getattr", "hasattr", "setattr", "delattr", "object")  # the last as in `mock.patch.object`


class Program:
    def __init__(self, sources: Mapping[str, bytes], frozen: Collection[str]) -> None:
        self.modules = {path: read_module(path, source) for path, source in sources.items()}
        self.frozen = frozen
        self._stems = {part for path in sources for part in path.removesuffix(".py").split("/")}

    def is_own(self, module: str) -> bool:
        """Says whether an import may name one of the project's modules."""
        return module.startswith(".") or self._stems.issuperset(module.split("."))

    def spellings(self, names: Iterable[Name], module: Module) -> set[str]:
        """Returns how a module's code would mention these names, in the form that `mentions_in` gives."""
        taken = [(name, bound) for source, name, bound in module.imports if self.is_own(source)]
        has_a_star = ("*", "*") in taken
        found = set()
        for path, name in names:
            found.add(f".{name}")
            found.update(bound for other, bound in taken if other == name)
            found.update([name] if path in ("", module.path) or has_a_star else [])
        return found

    def users_of(self, names: Collection[Name]) -> set[int]:
        """Returns the numbers of the functions that mention any of these names."""
        users = set()
        for module in self.modules_with(name for _, name in names):
            spellings = self.spellings(names, module)
            for number, function in module.functions_with(pattern_for({word.lstrip(".") for word in spellings})):
                if not spellings.isdisjoint(self.mentions_of(function, module)):
                    users.add(number)
        return users

    def mentions_of(self, function: Function, module: Module) -> set[str]:
        """A parameter hides a global, but in a test it may ask for a fixture."""
        parameters = parameters_of(function)
        defaults = mentions_in([*function.decorator_list, function.args])
        fixtures = {f".{name}" for name in parameters if module.path in self.frozen}
        return (mentions_in(function.body) - parameters) | defaults | fixtures

    def modules_with(self, words: Iterable[str]) -> list[Module]:
        pattern = pattern_for(words)
        return [module for module in self.modules.values() if pattern.search(module.source)]

    def is_plain(self, definition: Function | ast.ClassDef, seen: frozenset[str] = frozenset()) -> bool:
        """Says whether code can come by the function or class only through its name, and not from a registry."""
        if not has_plain_decorators(definition):
            return False
        if not isinstance(definition, ast.ClassDef):
            return True
        is_hooked = any(getattr(member, "name", "") == "__init_subclass__" for member in definition.body)
        has_a_metaclass = any(last_name(keyword.value) != "ABCMeta" for keyword in definition.keywords)
        if is_hooked or has_a_metaclass or (definition.bases and self._lists_subclasses and not _is_a_test(definition)):
            return False
        for base in {last_name(base) for base in definition.bases} - seen:
            own = list(self._classes_named(base))
            if not (all(self.is_plain(cls, seen | {base}) for cls in own) if own else base in _PLAIN_BASES):
                return False
        return True

    def is_a_cached_function(self, name: Name) -> bool:
        path, word = name
        modules = (module for module in self.modules_with([f"def {word}("]) if path in ("", module.path))
        functions = (function for module in modules for same in module.functions.values() for function in same)
        decorators = (
            decorator for function in functions if function.name == word for decorator in function.decorator_list
        )
        return any(last_name(decorator) in ("cache", "lru_cache") for decorator in decorators)

    def may_be_inherited(self, cls: ast.ClassDef) -> bool:
        """Says whether any code mentions the class, other than its own first line."""
        word = re.compile(rb"\b%s\b" % cls.name.encode())
        return sum(len(word.findall(module.source)) for module in self.modules_with([cls.name])) > 1

    def reflection_on(self, path: str) -> tuple[re.Pattern[bytes], set[str]]:
        """Returns a quick test for code that may go through a module's names, and the names of that module."""
        names = set(path.removesuffix(".py").split("/"))
        for module in self.modules_with(names):
            names |= {bound for source, name, bound in module.imports if (name or source.rpartition(".")[2]) in names}
        return pattern_for({*names, *(word.lstrip(".") for word in _OWN_NAMES | _ANY_MODULE)}), names

    @cached_property
    def _lists_subclasses(self) -> bool:
        return bool(self.modules_with(["__subclasses__"]))

    def _classes_named(self, name: str) -> Iterator[ast.ClassDef]:
        for module in self.modules_with([f"class {name}"]):
            yield from (node for node in module.tree.body if isinstance(node, ast.ClassDef) and node.name == name)


def reflects(nodes: Iterable[ast.AST], module_names: Collection[str], *, is_the_module: bool) -> bool:
    """Says whether this code may get at a module's globals without naming them."""
    nodes = list(nodes)
    mentions = mentions_in(nodes)
    if (is_the_module and mentions & _OWN_NAMES) or (mentions & _ANY_MODULE and mentions & _LISTINGS):
        return True
    harmless = set()
    for node in (node for top in nodes for node in ast.walk(top)):
        match node:
            case ast.Attribute(value=inner, attr=name) if name not in ("__dict__", "__all__"):
                harmless.add(inner)
            case ast.Call(func=inner):
                harmless.add(inner)
                if last_name(inner) in _NAMES_ONE_MEMBER and isinstance(next(iter(node.args[1:]), None), ast.Constant):
                    harmless.add(node.args[0])
                elif last_name(inner) == "getattr" and mentions & _ANY_MODULE:
                    return True
        if isinstance(node, ast.Name | ast.Attribute) and last_name(node) in module_names and node not in harmless:
            return True
    return False


def _is_a_test(definition: ast.ClassDef) -> bool:
    return "TestCase" in map(last_name, definition.bases)
