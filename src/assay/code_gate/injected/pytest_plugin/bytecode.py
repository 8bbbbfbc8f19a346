"""Compiles the project's modules. A .pyc is chosen by size and mtime, so it can be stale or forged."""

from __future__ import annotations

import _imp
import ast
import contextlib
import hashlib
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Callable

import pytest
from _pytest.assertion import rewrite

from .plan import Plan
from .reach import marks


class Compiler:
    """Its cache is chosen by contents. Given `entered`, it marks each function, which then reports there."""

    def __init__(self, plan: Plan, config: pytest.Config, entered: marks.Entered | None) -> None:
        self._plan = plan
        self._config = config
        self._entered = entered
        self._marking: set[str] = set()  # the test modules that pytest is rewriting for it now

    def install(self) -> None:
        get_code = SourceFileLoader.get_code
        read_pyc = rewrite._read_pyc
        rewrite_asserts = rewrite.rewrite_asserts

        def own_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            path = loader.get_filename(fullname)
            if type(loader) is not SourceFileLoader or not self._plan.project_path(path):
                return get_code(loader, fullname)
            return self._compiled(path, "plain", lambda is_marked: self._plain(loader, path, is_marked))

        def own_test(path: Any, *rest: Any, **more: Any) -> CodeType | None:
            if not self._plan.project_path(path):
                return read_pyc(path, *rest, **more)
            flavour = f"{pytest.__version__} {self._config.getini('enable_assertion_pass_hook')}"
            return self._compiled(str(path), flavour, lambda is_marked: self._rewritten(path, is_marked))

        def rewrite_and_mark(module: ast.Module, source: bytes, path: Any = None, config: Any = None) -> None:
            rewrite_asserts(module, source, path, config)
            if path in self._marking:
                marks.add_marks(module, self._plan.project_path(path))

        setattr(SourceFileLoader, "get_code", own_code)  # noqa: B010
        vars(rewrite).update(_read_pyc=own_test, rewrite_asserts=rewrite_and_mark)

    def _plain(self, loader: SourceFileLoader, path: str, is_marked: bool) -> CodeType:
        source: Any = loader.get_data(path)
        if is_marked:
            source = ast.parse(source, path)
            marks.add_marks(source, self._plan.project_path(path))
        return loader.source_to_code(source, path)

    def _rewritten(self, path: Any, is_marked: bool) -> CodeType:
        self._marking.update([str(path)] if is_marked else [])
        try:
            return rewrite._rewrite_test(path, self._config)[1]
        finally:
            self._marking.discard(str(path))

    def _compiled(self, path: str, flavour: str, build: Callable[[bool], CodeType]) -> CodeType:
        file = self._plan.project_path(path)
        with open(path, "rb") as stream:
            source = stream.read()
        entered = self._entered if len(source) <= marks.MAX_MARKED else None
        key = (sys.version, sys.flags.optimize, flavour, file, entered is not None)
        code = self._cached(key, hashlib.sha256(source).digest(), lambda: build(entered is not None))
        vars(_imp)["_fix_co_filename"](code, path)  # it may have been compiled in a copy of the project
        self._plan.compiled[file] = entered is not None
        return code if entered is None else marks.bound_to(code, entered)

    def _cached(self, key: object, digest: bytes, build: Callable[[], CodeType]) -> CodeType:
        """It keeps two versions of each file, which are usually the base's and the change's."""
        if not self._plan.cache:
            return build()
        entry = os.path.join(self._plan.cache, hashlib.sha256(ascii(key).encode()).hexdigest())
        for version in (entry, f"{entry}.earlier"):
            with contextlib.suppress(OSError, EOFError, ValueError), open(version, "rb") as file:
                checksum, compiled = file.read(len(digest)), file.read()
                if checksum == hashlib.sha256(digest + compiled).digest():
                    cached: CodeType = marshal.loads(compiled)
                    return cached
        code = build()
        compiled = marshal.dumps(code)
        with contextlib.suppress(OSError):
            os.replace(entry, f"{entry}.earlier")
        with contextlib.suppress(OSError):
            os.makedirs(self._plan.cache, exist_ok=True)
            with open(f"{entry}.{self._plan.token}.{os.getpid()}", "wb") as unfinished:
                unfinished.write(hashlib.sha256(digest + compiled).digest() + compiled)
            os.replace(unfinished.name, entry)
        return code
