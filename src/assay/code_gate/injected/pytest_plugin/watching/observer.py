"""Turns the tracer's events into a record of what the current test or fixture does."""

from __future__ import annotations

import ast
import dis
import os
import sys
import threading
import warnings
from collections import Counter
from types import CodeType, FrameType
from typing import Any, Container

from ..instrument import functions_in
from ..plan import Plan
from .handlers import Handling
from .nodes import is_tripwire
from .places import Owner, Places
from .references import References, Scope, Use
from .statements import ParsedFile, Reference, Statement, is_plainly_decorated, references_in

_CONSTRUCTORS = ("<module>", "__init__", "__new__", "__post_init__")
_AFTER_THE_BODY = ("tearDown", "asyncTearDown")
_THREAD_POOL = os.path.join("concurrent", "futures", "thread.py")
_LOOKS_PER_STATEMENT = 3  # in a loop, a name may mean something else each time
_IS_A_FUNCTION = 1  # CO_OPTIMIZED, which the code of a module or a class lacks
_NEVER_AWAITED: CodeType = vars(warnings)["_warn_unawaited_coroutine"].__code__


class Activity:
    """An activity is what was seen in a test's body, in its set-up, or in a fixture."""

    def __init__(self) -> None:
        self.uses: set[Use] = set()
        self.entered: set[tuple[str, int]] = set()  # each function of a changed file, by its path and its line
        self.is_partial = False

    @property
    def may_use_project(self) -> bool:
        return Use.REAL in self.uses or Use.INDIRECT in self.uses


class Body(Activity):
    """This is the activity of a test function, which starts when the tracer sees it entered."""

    def __init__(self, name: str, file: str, fixtures: Container[str]) -> None:
        super().__init__()
        self.name = name
        self.file = file
        self.fixtures = fixtures
        self.code: CodeType | None = None
        self.visits: Counter[Statement] = Counter()
        self.assertions = 0
        self.may_assert_unseen = False  # in a forked child, or while the tracer was replaced
        self.has_shared_fixtures = False
        self.failure = 0  # the id of the error of the last assertion that failed
        self.swallowed_at = 0
        self.pooled_at = 0  # it failed here in a pool's thread, and the test has not heard of it
        self.retried_at = 0  # the last try failed here
        self.returned_at = 0
        self.unawaited_at = 0


class Observer:
    def __init__(self, plan: Plan, changed_lines: dict[str, list[int]]) -> None:
        self._plan = plan
        self.places = Places(plan)
        self.references = References(self.places)
        self.unseen = {path: set(lines) for path, lines in changed_lines.items() if path.endswith((".py", ".pyw"))}
        self.ignored: set[str] = set()
        self.quiet: set[str] = set()
        self.is_observing = False
        self.activity = Activity()
        self.body: Body | None = None
        self.around_body = self.activity
        self._files: dict[str, ParsedFile | None] = {}
        self._lines_of: dict[tuple[str, int, str, bytes], frozenset[int]] = {}

    def record_in(self, activity: Activity, *, is_observing: bool = True) -> None:
        self.activity = activity
        self.is_observing = is_observing
        self.quiet.clear()

    def parsed(self, path: str) -> ParsedFile | None:
        if path not in self._files:
            try:
                self._files[path] = ParsedFile(f"{self._plan.root}{os.sep}{path}")
            except (OSError, SyntaxError, ValueError, RecursionError):
                self._files[path] = None
        return self._files[path]

    def entered(self, frame: FrameType) -> bool:
        code = frame.f_code
        owner, path = self.places.locate(code.co_filename)
        if owner is Owner.PROJECT:
            if self.is_observing:
                self._source_entered(frame, path)
            unseen = self.unseen.get(path)
            if unseen and code.co_name == "<module>":  # a comment never runs, and must not keep the tracer on
                unseen &= {line for inner in (code, *functions_in(code)) for line in self._lines_in(inner)}
            is_known = unseen is None and Use.REAL in self.activity.uses if self.is_observing else not unseen
            if is_known:
                self.quiet.add(code.co_filename)
            return bool(unseen and not unseen.isdisjoint(self._lines_in(code)))
        if owner is Owner.TESTS:
            if not self.is_observing:
                self.quiet.add(code.co_filename)
            return self.is_observing and self._test_code_entered(frame, path)
        if code is _NEVER_AWAITED:
            self._coroutine_dropped(frame)
        elif code.co_filename != _NEVER_AWAITED.co_filename:
            self.ignored.add(code.co_filename)
            if code.co_filename.startswith("<frozen"):
                self.ignored.add(frame.f_globals.get("__file__", code.co_filename))
        return False

    def stepped(self, frame: FrameType, line: int) -> bool:
        owner, path = self.places.locate(frame.f_code.co_filename)
        if owner is not Owner.TESTS:
            self.line_ran(path, line)
            return False
        file = self.parsed(path) if self.is_observing else None
        if file and (statement := file.statements.get(line)):
            body = self.body
            if body and body is self.activity:
                body.visits[statement] += 1
                if statement.asserts:
                    body.assertions += 1
                    body.retried_at = 0
                if body.visits[statement] > _LOOKS_PER_STATEMENT:
                    return True
            if Use.REAL not in self.activity.uses and statement.functions:
                self._look_at(statement.references, frame, file, statement.functions[0])
        return True

    def line_ran(self, path: str, line: int) -> None:
        if line in self.unseen.get(path, ()):
            self.unseen[path].discard(line)
            self._plan.emit("LinesRun", file=path, lines=[line])  # at once, since a forked child has no later

    def raised(self, frame: FrameType, error: BaseException) -> None:
        body = self.body
        if body is None or not (issubclass(type(error), AssertionError) or type(error).__name__ == "Failed"):
            return
        if (statement := self._statement_in_body(frame)) is None:
            return
        if statement.asserts or is_tripwire(statement.node):
            body.failure = id(error)
        if body.failure == id(error):
            handling = statement.handling_of(error)
            caller = frame.f_back.f_code if frame.f_back and handling is Handling.NONE and statement.asserts else None
            if caller and caller.co_filename.endswith(_THREAD_POOL):
                body.pooled_at = self._line_in_test_file(frame, body)
                return
            body.pooled_at = 0
            if handling is Handling.RETRIED:
                body.retried_at = self._line_in_test_file(frame, body)
            elif handling is Handling.SWALLOWED or caller is threading.Thread.run.__code__:
                body.swallowed_at = body.swallowed_at or self._line_in_test_file(frame, body)

    def returned(self, frame: FrameType, value: object) -> None:
        body = self.body
        if body is None or frame.f_code is not body.code or value is None:
            return
        statement = self._statement_in_body(frame)
        if statement and isinstance(statement.node, ast.Return) and is_plainly_decorated(statement.functions[-1]):
            result = statement.node.value
            is_a_verdict = type(value).__name__ in ("bool", "bool_") or isinstance(result, ast.Compare)
            is_a_habit = value is True and isinstance(result, ast.Constant) and body.assertions > 0
            if is_a_verdict and not is_a_habit:
                body.returned_at = self._line_in_test_file(frame, body)

    def file_read(self, filename: str) -> None:
        """Counts one of the project's files as used, unless Python or pytest reads it for its own ends."""
        frame: FrameType | None = sys._getframe(2) if self.places.project_path(filename) else None
        while frame:
            name = frame.f_code.co_filename
            owner = self.places.locate(name)[0]
            if owner in (Owner.PROJECT, Owner.TESTS) and frame.f_code.co_name != "<module>":
                self.activity.uses.add(Use.REAL)
            if owner not in (Owner.PYTHON, Owner.OTHER) or name.startswith(("<frozen importlib", self._plan.scratch)):
                break
            frame = frame.f_back

    def _source_entered(self, frame: FrameType, path: str) -> None:
        activity = self.activity
        code = frame.f_code
        if path in self.unseen and code.co_flags & _IS_A_FUNCTION:
            # The first line may be a decorator's, which lies outside the function.
            activity.entered.add((path, max(self._lines_in(code), default=code.co_firstlineno)))
        if Use.REAL not in activity.uses:
            caller = frame.f_back
            is_nested = caller is not None and self.places.locate(caller.f_code.co_filename)[0] is Owner.PROJECT
            activity.uses.add(Use.INDIRECT if is_nested or code.co_name in _CONSTRUCTORS else Use.REAL)

    def _test_code_entered(self, frame: FrameType, path: str) -> bool:
        code = frame.f_code
        body = self.body
        if body is None:
            return bool(code.co_flags & _IS_A_FUNCTION)
        if code.co_name == body.name and body.code is None and self.activity is self.around_body:
            file = self.parsed(path)
            if file and (function := file.functions.get(code.co_firstlineno)):
                body.code = code
                self.record_in(body)
                given = (*function.decorator_list, *function.args.defaults)
                self._look_at(list(references_in(given)), frame, file, function)
        elif code.co_name in _AFTER_THE_BODY and self.activity is body:
            self.record_in(self.around_body)
        return True

    def _look_at(self, found: list[Reference | str], frame: FrameType, file: ParsedFile, function: ast.AST) -> None:
        uses = self.activity.uses
        facts = file.facts_of(function)
        if facts.is_fragile:
            uses.add(Use.INDIRECT)
        body = self.body
        scope = Scope(
            variables=frame.f_locals if found and not facts.is_fragile else {},
            globals=frame.f_globals,
            own_names=file.own_names,
            patched=facts.patched,
            fixtures=body.fixtures if body else (),
            test_file=body.file if body else "",
        )
        try:
            uses.update([self.references.use_of(reference, scope) for reference in found])
        except Exception:  # it would be raised in the test
            uses.add(Use.REAL)

    def _coroutine_dropped(self, warning: FrameType) -> None:
        """Python warns from the frame that drops a coroutine, which may be the test's own."""
        frame = warning.f_back
        body = self.body
        if body and frame and (statement := self._statement_in_body(frame)) and not statement.expects_a_warning:
            name: Any = getattr(warning.f_locals.get("coro"), "__name__", "")
            if name in statement.unawaited_calls and isinstance(statement.node, (ast.Expr, ast.Assert)):
                body.unawaited_at = body.unawaited_at or self._line_in_test_file(frame, body)

    def _statement_in_body(self, frame: FrameType) -> Statement | None:
        owner, path = self.places.locate(frame.f_code.co_filename)
        file = self.parsed(path) if owner is Owner.TESTS and self.activity is self.body else None
        return file.statements.get(frame.f_lineno) if file else None

    def _line_in_test_file(self, start: FrameType, body: Body) -> int:
        """Returns the frame's line, or that of the call which led to it from the test's file."""
        frame: FrameType | None = start
        while frame and self.places.locate(frame.f_code.co_filename)[1] != body.file:
            frame = frame.f_back
        return frame.f_lineno if frame else 0

    def _lines_in(self, code: CodeType) -> frozenset[int]:
        key = (code.co_filename, code.co_firstlineno, code.co_name, code.co_code)
        if key not in self._lines_of:
            self._lines_of[key] = frozenset(line for _, line in dis.findlinestarts(code) if line)
        return self._lines_of[key]
