"""Hears what unittest tells a result object, and makes one outcome for each test of it."""

from __future__ import annotations

import contextlib
import time
import traceback
from typing import Any, Callable, Iterator

_clock = time.perf_counter  # bound now, since a test may freeze time
_RANKS = ("not_run", "passed", "expected_failure", "skipped", "failed")  # a later one overrules an earlier one


class Outcome:
    def __init__(self, test: Any) -> None:
        self.test = test
        self.status = "not_run"
        self.detail = ""
        self.error: BaseException | None = None
        self.has_started = False  # its class may fail to set it up
        self.started = _clock()
        self.seconds = 0.0


class Listener:
    """A test is done only when the next begins, since Django reports a failed teardown after `stopTest`."""

    def __init__(self, done: Callable[[Outcome], None], skips_whole_test: Callable[[str], bool]) -> None:
        self.on_start: Callable[[Any], None] = lambda test: None
        self.on_stop: Callable[[bool], None] = lambda has_failed: None
        self._done = done
        self._skips_whole_test = skips_whole_test
        self._current: Outcome | None = None

    @contextlib.contextmanager
    def attached_to(self, result: Any) -> Iterator[None]:
        """It listens ahead of the result's own methods, so a result class that drops failures hides nothing."""
        handlers: dict[str, Callable[..., object]] = {
            "startTest": self._start,
            "stopTest": lambda test: self.on_stop(bool(self._current and self._current.status == "failed")),
            "addSuccess": lambda test, *_: self._note(test, "passed"),
            "addError": self._fail,
            "addFailure": self._fail,
            "addSubTest": lambda test, _, error: self._fail(test, error) if error else None,
            "addSkip": self._skip,
            "addExpectedFailure": lambda test, *_: self._note(test, "expected_failure"),
            "addUnexpectedSuccess": lambda test, *_: self._note(test, "failed", "Unexpected success"),
        }
        for name, handler in handlers.items():
            if hasattr(result, name):
                setattr(result, name, _after(handler, getattr(result, name)))
        try:
            yield
            self._finish()
        finally:
            for name in handlers:
                vars(result).pop(name, None)

    def _start(self, test: Any) -> None:
        self._finish()
        self._current = Outcome(test)
        self._current.has_started = True
        self.on_start(test)

    def _finish(self) -> None:
        if self._current:
            self._current.seconds = _clock() - self._current.started
            self._done(self._current)
        self._current = None

    def _note(self, test: Any, status: str, detail: str = "", error: BaseException | None = None) -> None:
        if self._current is None or self._current.test is not test:
            self._finish()
            self._current = Outcome(test)
        if _RANKS.index(status) > _RANKS.index(self._current.status):
            self._current.status = status
            self._current.detail = detail[:2000]
            self._current.error = error

    def _fail(self, test: Any, error: Any = None) -> None:
        detail = "".join(traceback.format_exception_only(*error[:2])).strip() if error else ""
        self._note(_whole(test), "failed", detail, error[1] if error else None)

    def _skip(self, test: Any, reason: object = "") -> None:
        """A skipped subtest leaves the rest of its test standing, though unittest then reports no success."""
        if test is _whole(test) or self._skips_whole_test(str(reason)):
            self._note(_whole(test), "skipped", str(reason))
        else:
            self._note(_whole(test), "passed")


def _whole(test: Any) -> Any:
    return test.test_case if type(test).__name__ == "_SubTest" else test


def _after(first: Callable[..., object], method: Callable[..., Any]) -> Callable[..., Any]:
    def both(*arguments: Any, **more: Any) -> Any:
        first(*arguments)
        return method(*arguments, **more)

    return both
