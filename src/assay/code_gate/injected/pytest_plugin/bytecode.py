"""Compiles the project's modules. A .pyc is chosen by size and mtime, so it can be stale or forged."""

from __future__ import annotations

import _imp
import ast
import contextlib
import functools
import gc
import hashlib
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any, Callable, Collection

import pytest
from _pytest.assertion import rewrite

from .instrument import functions_in
from .marks import MAX_MARKED, Marks, bound_to, is_marked, mark_functions, mark_lines, places_of
from .plan import Plan

LOADERS = ("importlib._bootstrap", "_frozen_importlib", "_pytest.assertion.rewrite")  # they run what it compiles
# These ask for a function's code only to learn its parameters or its place.
_INSPECTORS = ("inspect", "functools", "typing", "doctest", "unittest", "_pytest", __name__.partition(".")[0])
_getframe = sys._getframe


class Compiler:
    """Its cache is chosen by contents. Set what it should mark before `install`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # A test may have patched these when it imports a module, and pyfakefs patches every module's globals too.
        self._open = open
        self._replace = os.replace
        self._draft_suffix = f"{plan.token}.{os.getpid()}"
        self.marks = Marks()
        self.marks_functions = False
        self.lines_to_mark: dict[str, list[int]] = {}
        self.on_unmarking: list[Callable[[str, CodeType], None]] = []  # each gets a file, and the code that had marks
        self.compiled: dict[str, bool] = {}  # the project's files that it compiled, and whether with marks
        self._rewriting: set[str] = set()  # the test modules that pytest is rewriting for it now

    def install(self, config: pytest.Config) -> None:
        if self._plan.cache:
            with contextlib.suppress(OSError):
                os.makedirs(self._plan.cache, exist_ok=True)
        get_code = SourceFileLoader.get_code
        read_pyc = rewrite._read_pyc
        rewrite_asserts = rewrite.rewrite_asserts

        def own_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            path = loader.get_filename(fullname)
            if type(loader) is not SourceFileLoader or not self._plan.project_path(path):
                return get_code(loader, fullname)
            return self._compiled(path, "plain", lambda: self._plain(loader, path))

        def own_test(path: Any, *rest: Any, **more: Any) -> CodeType | None:
            if not self._plan.project_path(path):
                return read_pyc(path, *rest, **more)
            flavour = f"{pytest.__version__} {config.getini('enable_assertion_pass_hook')}"
            return self._compiled(str(path), flavour, lambda: self._rewritten(path, config))

        def rewrite_and_mark(module: ast.Module, source: bytes, path: Any = None, config: Any = None) -> None:
            rewrite_asserts(module, source, path, config)
            if path in self._rewriting:
                self._mark(module, self._plan.project_path(path))

        setattr(SourceFileLoader, "get_code", own_code)  # noqa: B010
        vars(rewrite).update(_read_pyc=own_test, rewrite_asserts=rewrite_and_mark)
        if self.marks_functions or self.lines_to_mark:
            sys.addaudithook(self._audit)

    def mark_loaded(self, paths: Collection[str]) -> None:
        """Marks the functions of modules that were loaded before this plug-in, as another plug-in's are."""
        marked = {}
        for path in paths:
            module = self._compiled(path, "plain", functools.partial(self._plain, SourceFileLoader("", path), path))
            marked.update({_place_of(code): code for code in functions_in(module) if is_marked(code)})
        for function in (thing for thing in (gc.get_objects() if marked else ()) if type(thing) is FunctionType):
            function.__code__ = marked.get(_place_of(function.__code__), function.__code__)

    def _plain(self, loader: SourceFileLoader, path: str) -> CodeType:
        source: Any = loader.get_data(path)
        file = self._plan.project_path(path)
        if self.compiled[file]:
            source = ast.parse(source, path)
            self._mark(source, file)
        return loader.source_to_code(source, path)

    def _rewritten(self, path: Any, config: pytest.Config) -> CodeType:
        self._rewriting.update([str(path)] if self.compiled[self._plan.project_path(path)] else [])
        try:
            return rewrite._rewrite_test(path, config)[1]
        finally:
            self._rewriting.discard(str(path))

    def _mark(self, module: ast.Module, file: str) -> None:
        if file in self.lines_to_mark:
            mark_lines(module, file, set(self.lines_to_mark[file]))
        if self.marks_functions:
            mark_functions(module, file)

    def _compiled(self, path: str, flavour: str, build: Callable[[], CodeType]) -> CodeType:
        file = self._plan.project_path(path)
        with self._open(path, "rb") as stream:
            source = stream.read()
        lines = self.lines_to_mark.get(file, [])
        self.compiled[file] = len(source) <= MAX_MARKED and (self.marks_functions or bool(lines))
        self.marks.unseen |= places_of(file, lines)
        key = (sys.version, sys.flags.optimize, flavour, file, self.marks_functions, bool(lines))
        try:
            code = self._cached(key, hashlib.sha256(source + ascii(lines).encode()).digest(), build)
        except RecursionError:  # Python compiles deeper code from its text than from its tree
            self.compiled[file] = False
            code = build()
        vars(_imp)["_fix_co_filename"](code, path)  # it may have been compiled in a copy of the project
        code = bound_to(code, self.marks) if self.compiled[file] else code
        if self.marks_functions and not is_marked(code):  # an empty module cannot tell that it is loaded
            self.compiled[file] = False
        return code

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "object.__getattr__" and arguments[1] == "__code__" and type(arguments[0]) is FunctionType:
            with contextlib.suppress(Exception):  # it would be raised in the test
                if not str(_getframe(1).f_globals.get("__name__")).startswith(_INSPECTORS):
                    self._unmark(arguments[0])

    def _unmark(self, function: FunctionType) -> None:
        """A compiler such as Numba reads a function's bytecode, and must find it as Python would have made it."""
        marked = function.__code__
        if not (is_marked(marked) and self._plan.is_source(marked.co_filename)):
            return
        for tell in self.on_unmarking:
            tell(self._plan.project_path(marked.co_filename), marked)
        plain = functions_in(_without_marks(marked.co_filename))
        function.__code__ = next(code for code in plain if _place_of(code) == _place_of(marked))

    def _cached(self, key: object, digest: bytes, build: Callable[[], CodeType]) -> CodeType:
        """It keeps two versions of each file, which are usually the base's and the change's."""
        if not self._plan.cache:
            return build()
        entry = f"{self._plan.cache}/{hashlib.sha256(ascii(key).encode()).hexdigest()}"
        for version in (entry, f"{entry}.earlier"):
            with contextlib.suppress(OSError, EOFError, ValueError), self._open(version, "rb") as file:
                checksum, compiled = file.read(len(digest)), file.read()
                if checksum == hashlib.sha256(digest + compiled).digest():
                    cached: CodeType = marshal.loads(compiled)
                    return cached
        code = build()
        compiled = marshal.dumps(code)
        with contextlib.suppress(OSError):
            self._replace(entry, f"{entry}.earlier")
        with contextlib.suppress(OSError):
            with self._open(f"{entry}.{self._draft_suffix}", "wb") as unfinished:
                unfinished.write(hashlib.sha256(digest + compiled).digest() + compiled)
            self._replace(unfinished.name, entry)
        return code


def _place_of(code: CodeType) -> tuple[object, ...]:
    return code.co_filename, code.co_name, code.co_firstlineno, code.co_freevars


@functools.lru_cache(4)
def _without_marks(path: str) -> CodeType:
    with open(path, "rb") as source:
        return compile(source.read(), path, "exec", dont_inherit=True)
