"""Follows pytest through its phases, and reports what each test reached. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import inspect
import linecache
import os
import sys
from array import array
from binascii import b2a_base64
from types import CodeType
from typing import Any, Callable, Generator, Iterator

import pytest

from ..bytecode import LOADERS, Compiler
from ..marks import ANY_NAME, ANY_STATE, number_of, number_of_fixture
from ..plan import Plan
from . import outside
from .installed import installed_code, loaded_modules
from .outside import Outside, Scope
from .state import Roots, StateWatch, roots_of

Wrapper = Generator[None, Any, None]

_EVENTS = outside.EVENTS | {"exec"}
_getframe = sys._getframe
_environment = os.environ


class _Fixture:
    """It has a wider scope than one test."""

    def __init__(self) -> None:
        self.set_up = Scope()
        self.unknown = ""  # why it may depend on anything, which concerns only the tests that ask for it
        self.users: list[str] = []
        self.teardown = contextlib.ExitStack()


class ReachLearner:
    def __init__(
        self,
        plan: Plan,
        compiler: Compiler,
        identify: Callable[[pytest.Item], dict[str, Any]],
        is_rerun: Callable[[], bool],
    ) -> None:
        self._plan = plan
        self._identify = identify
        self._is_rerun = is_rerun
        self._compiled = compiler.compiled
        self._entered = compiler.marks
        compiler.marks_functions = True
        compiler.marks.on_loading = self._loading
        compiler.on_unmarking.append(self._unmarked)
        self._outside = Outside(plan)
        self._shared = Scope()
        self._scopes = [self._shared]  # the last one is in force
        self._fixtures: dict[Any, _Fixture] = {}  # those of a wider scope that are set up now
        self._namespaces: dict[str, dict[str, Any]] = {}
        self._modules_state: StateWatch | None = None
        self._fixture_states: list[StateWatch] = []
        self._has_lost_sight = False  # of the state, as when there is too much
        self._test = ""
        try:
            self._adopt_loaded_modules(compiler)
        except Exception:  # the tests must still run
            self._shared.unknown = "has modules that were loaded before Assay could follow them"
        sys.addaudithook(self._audit)

    def _adopt_loaded_modules(self, compiler: Compiler) -> None:
        """Nobody saw what ran as they loaded, so any change to one of them runs every test."""
        loaded = {path: namespace for path, namespace in loaded_modules() if self._plan.project_path(path)}
        loaded = {
            path: namespace for path, namespace in loaded.items() if path.endswith(".py") and os.path.isfile(path)
        }
        compiler.mark_loaded(loaded)
        for path, namespace in loaded.items():
            file = self._plan.project_path(path)
            self._namespaces[file] = namespace
            self._shared.paths.add(file)
            self._shared.modules += [file] if compiler.compiled[file] else []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        if self._plan.token in item.name or self._is_rerun():
            self._stop_watching_state()
            with self._within(Scope()):
                yield
            return
        if self._modules_state is None:
            self._modules_state = self._watch(self._module_roots)
        test = self._test = self._identify(item)["id"]
        scope = self._scope_of(item)
        scope.sources.update(fixture.set_up for fixture in self._fixtures.values())
        _forget_source_files()
        with self._within(scope):
            yield
        self._report(scope, test=test)
        for watch in filter(None, (self._modules_state, *self._fixture_states)):
            watch.tests.append(test)
            if watch.is_due():
                self._look(watch)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        """Every test that runs while such a fixture is set up depends on it, whether or not it asks for it."""
        if fixturedef.scope == "function" or self._is_rerun():
            yield
            return
        fixture = self._fixtures[fixturedef] = _Fixture()
        scope = fixture.set_up
        self._scopes[-1].sources.add(scope)
        with self._within(scope):
            yield
        fixture.unknown, scope.unknown = scope.unknown, ""
        value = (fixturedef.cached_result or [None])[0]
        watch = None if value is None else self._watch(lambda: [(f"::{fixturedef.argname}", value)])
        self._fixture_states += filter(None, [watch])

        def before_its_teardown() -> None:
            teardown = Scope()
            fixture.teardown.callback(self._report_for, fixture.users, teardown)
            fixture.teardown.enter_context(self._within(teardown))
            if watch in self._fixture_states:
                self._fixture_states.remove(watch)
                watch.tests.append(self._test)
                self._look(watch)

        fixturedef.addfinalizer(before_its_teardown)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        """By now the test has asked for all its fixtures."""
        asked_for = {*getattr(item, "fixturenames", ()), *getattr(getattr(item, "_request", None), "_fixture_defs", ())}
        for fixturedef, fixture in self._fixtures.items() if not self._is_rerun() else ():
            if fixturedef.argname in asked_for:
                fixture.users.append(self._test)
                self._scopes[-1].unknown = self._scopes[-1].unknown or fixture.unknown

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef in self._fixtures:
            self._fixtures.pop(fixturedef).teardown.close()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.config.pluginmanager.has_plugin("dsession"):  # xdist's workers report for themselves
            return
        self._stop_watching_state()
        self._flush()
        self._shared.paths.update(file for file, has_marks in self._compiled.items() if not has_marks)
        try:
            if _collects_other_files(session.config):
                self._shared.paths |= self._outside.listed_by_pytest
            installed = set(installed_code(self._plan))
            self._note_other_modules()
        except Exception:  # it would make pytest fail
            self._shared.unknown = "does something that Assay could not follow"
            installed = set()
        self._shared.paths |= self._outside.installed | installed
        self._report(self._shared)

    def _scope_of(self, item: pytest.Item) -> Scope:
        scope = Scope()
        scope.functions.update(map(number_of_fixture, getattr(item, "fixturenames", ())))
        if hasattr(item, "dtest"):
            scope.paths.add(self._plan.project_path(item.path))
            scope.functions.add(ANY_NAME)
        elif isinstance(item, pytest.Function):
            with contextlib.suppress(Exception):  # a test that is skipped never enters its function
                function = inspect.unwrap(item.function)
                file = self._plan.project_path(function.__code__.co_filename)
                scope.functions.add(_number_of_function(file, function))
        else:
            scope.unknown = "is a plug-in's own kind of test"
        return scope

    @contextlib.contextmanager
    def _within(self, scope: Scope) -> Iterator[None]:
        self._flush()
        self._outside.note_children(self._scopes[-1] if self._scopes[1:] or not self._test else Scope())
        depth = len(self._scopes)
        self._scopes.append(scope)
        try:
            yield
        finally:
            self._flush()
            self._outside.note_children(scope)
            if self._scopes[-1] is not scope:  # a module failed to load, so its end was never told
                scope.unknown = scope.unknown or "loads a module that fails"
            del self._scopes[depth:]

    def _flush(self) -> None:
        functions = self._scopes[-1].functions
        while self._entered:  # another thread may be adding to it
            functions.add(self._entered.popitem()[0])

    def _loading(self, namespace: dict[str, Any], begins: bool) -> None:
        """A module is loaded once for all tests, so all depend on what runs meanwhile."""
        self._flush()
        file = self._plan.project_path(namespace.get("__file__"))
        if begins:
            owner = next((scope for scope in self._scopes if scope is not self._shared), self._shared)
            owner.modules += [file] if file else []
            self._scopes.append(self._shared)
            return
        if self._scopes[1:] and self._scopes[-1] is self._shared:
            self._scopes.pop()
        self._namespaces[file] = namespace
        if self._modules_state and not (self._is_rerun() or self._has_lost_sight):
            with self._watching_state():
                self._modules_state.add(roots_of(file, namespace))

    def _module_roots(self) -> Roots:
        variables = {name: value for name, value in _environment.items() if name != "PYTEST_CURRENT_TEST"}
        yield from ((name, repr(variables)) for name in ("::environ", "::getenv"))
        for file, namespace in list(self._namespaces.items()):
            yield from roots_of(file, namespace)

    def _watch(self, roots: Callable[[], Roots]) -> StateWatch | None:
        with self._watching_state():
            return None if self._has_lost_sight else StateWatch(roots)
        return None

    def _look(self, watch: StateWatch) -> None:
        with self._watching_state():
            left = sorted(watch.look()) if watch.tests and not self._has_lost_sight else []
            for test in watch.tests if left else ():
                self._plan.emit("Reached", test=test, leaves=left)
        watch.tests = []

    def _stop_watching_state(self) -> None:
        for watch in filter(None, (self._modules_state, *self._fixture_states)):
            self._look(watch)
        self._fixture_states = []

    @contextlib.contextmanager
    def _watching_state(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # the tests must still run
            self._has_lost_sight = True
            self._plan.emit("Reached", leaves=[ANY_STATE])

    def _report(self, scope: Scope, **whose: str) -> None:
        whole = scope.with_sources()
        functions = b2a_base64(array("I", whole.functions).tobytes(), newline=False).decode()
        fields = {"paths": sorted(whole.paths), "modules": whole.modules, "unknown": whole.unknown}
        self._plan.emit("Reached", **whose, functions=functions, **fields)

    def _report_for(self, tests: list[str], scope: Scope) -> None:
        for test in tests if scope.functions or scope.paths or scope.unknown else ():
            self._report(scope, test=test)

    def _note_other_modules(self) -> None:
        """Some of the project's modules are not compiled here, such as an extension."""
        for path, _ in loaded_modules():
            if (file := self._plan.project_path(path)) and file not in self._compiled:
                self._shared.paths.add(file)
                if file.endswith(".py") and os.path.isfile(path):
                    self._shared.unknown = f"loads {file} through a loader of its own"

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        try:
            if event == "exec":
                self._executing(arguments[0], _getframe(1).f_globals.get("__name__"))
            else:
                self._outside.note(event, arguments, self._scopes[-1])
        except Exception:  # it would be raised in the test
            self._scopes[-1].unknown = "does something that Assay could not follow"

    def _executing(self, code: object, caller: object) -> None:
        file = self._plan.project_path(code.co_filename) if isinstance(code, CodeType) else ""
        if not file or self._is_rerun() or (caller in LOADERS and file in self._compiled):
            return
        if not (file.endswith(".py") and os.path.isfile(os.path.join(self._plan.root, file))):
            return  # a template, or a module in an archive: those were read as data
        scope = self._shared if caller in LOADERS else self._scopes[-1]
        scope.unknown = f"runs {file} through a loader of its own"

    def _unmarked(self, file: str, code: CodeType) -> None:
        """Nobody can tell any more which tests run it. Its number is among its constants."""
        self._shared.functions.update(number for number in code.co_consts if type(number) is int and 0 < number < 2**32)


def _forget_source_files() -> None:
    """Or only the first test to read one would be seen to. Generated source has no mtime, and is nowhere else."""
    for name, entry in list(linecache.cache.items()):
        if len(entry) > 1 and entry[1] is not None:
            linecache.cache.pop(name, None)


def _number_of_function(file: str, function: Any) -> int:
    return number_of(file, function.__qualname__.partition(".<locals>")[0])


def _collects_other_files(config: pytest.Config) -> bool:
    """Says whether a new file that is not Python's, such as a page of the manual, could hold tests."""
    hooks = config.pluginmanager.hook.pytest_collect_file.get_hookimpls()  # older pytests hide these in `config.hook`
    collectors = (hook.function.__module__ for hook in hooks)
    return bool(getattr(config.option, "doctestglob", None)) or not all(
        name.startswith("_pytest.") for name in collectors
    )
