"""Tells a listener which functions and lines run, through `sys.monitoring` or, before Python 3.12, `sys.settrace`."""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable, Protocol

_gettrace = sys.gettrace
_settrace = sys.settrace
_getframe = sys._getframe
_FREE_TOOL_IDS = (4, 3)  # the others are meant for debuggers, coverage, profilers and optimizers


class Listener(Protocol):
    ignored: set[str]  # the files that are of no interest, by the name that their code has
    quiet: set[str]  # those that are of no interest for now
    is_observing: bool  # it needs every call, and not only the first of each function

    def entered(self, frame: FrameType) -> bool:
        """Returns whether it wants the frame's lines, exceptions and result."""

    def stepped(self, frame: FrameType, line: int) -> bool:
        """Returns whether it wants this line again."""

    def raised(self, frame: FrameType, error: BaseException) -> None: ...

    def returned(self, frame: FrameType, value: object) -> None: ...


class Tracer(Protocol):
    is_slow: bool  # it slows all code while it is resumed, and not only what it reports

    def resume(self) -> None: ...

    def pause(self) -> bool:
        """Returns whether it saw everything since it resumed."""


def start_tracer(listener: Listener) -> Tracer:
    monitoring = getattr(sys, "monitoring", None)
    free = [tool for tool in _FREE_TOOL_IDS if monitoring and monitoring.get_tool(tool) is None]
    return _MonitoringTracer(listener, monitoring, free[0]) if free else _SettraceTracer(listener)


class _MonitoringTracer:
    """It switches off each event that it has no more use for, so it need never pause."""

    is_slow = False

    def __init__(self, listener: Listener, monitoring: Any, tool: int) -> None:
        self._listener = listener
        self._monitoring = monitoring
        self._tool = tool
        self._must_restart = False
        events = monitoring.events
        self._entries = events.PY_START | events.PY_RESUME
        monitoring.use_tool_id(tool, "assay")
        monitoring.register_callback(tool, events.PY_START, self._entered)
        monitoring.register_callback(tool, events.PY_RESUME, self._entered)
        monitoring.register_callback(tool, events.LINE, self._stepped)
        monitoring.register_callback(tool, events.PY_RETURN, self._returned)
        monitoring.register_callback(tool, events.RAISE, self._raised)
        monitoring.set_events(tool, self._entries)

    def resume(self) -> None:
        is_observing = self._listener.is_observing
        self._monitoring.set_events(self._tool, self._entries | (self._monitoring.events.RAISE if is_observing else 0))
        if is_observing and self._must_restart:
            self._must_restart = False
            self._monitoring.restart_events()

    def pause(self) -> bool:
        return bool(self._monitoring.get_events(self._tool))

    # Near the recursion limit, each callback leaves the error to the project's own code, whose traceback it is.

    def _entered(self, code: CodeType, offset: int) -> object:
        if code.co_filename in self._listener.ignored:
            return self._monitoring.DISABLE
        try:
            if code.co_filename not in self._listener.quiet and self._listener.entered(_getframe(1)):
                events = self._monitoring.events
                self._monitoring.set_local_events(self._tool, code, events.LINE | events.PY_RETURN)
            return self._off_until_needed()
        except RecursionError:
            return None

    def _stepped(self, code: CodeType, line: int) -> object:
        try:
            return self._off_until_needed() if self._listener.stepped(_getframe(1), line) else self._monitoring.DISABLE
        except RecursionError:
            return None

    def _returned(self, code: CodeType, offset: int, value: object) -> object:
        try:
            self._listener.returned(_getframe(1), value)
            return self._off_until_needed()
        except RecursionError:
            return None

    def _raised(self, code: CodeType, offset: int, error: BaseException) -> None:
        if code.co_filename not in self._listener.ignored and type(error) is not RecursionError:
            self._listener.raised(_getframe(1), error)

    def _off_until_needed(self) -> object:
        if self._listener.is_observing:
            return None
        self._must_restart = True
        return self._monitoring.DISABLE


class _SettraceTracer:
    """A thread has one trace function. This shares it with coverage.py, and gives way to any other."""

    is_slow = True

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._hook: _ThreadHook | None = None
        self._thread_starter: Any = None
        self._start_thread = self._thread_started
        sys.gettrace = _gettrace_without_assay  # some tests skip themselves, or fail, under a tracer

    def resume(self) -> None:
        current = _gettrace()
        if self._hook is None and (current is None or _belongs_to_coverage(current)):
            self._hook = _ThreadHook(self._listener, current)
            _settrace(self._hook.function)
        starter = vars(threading)["_trace_hook"]
        if starter is None or _belongs_to_coverage(starter):
            self._thread_starter = starter
            threading.settrace(self._start_thread)  # it stays, since a thread may outlive the test that starts it

    def pause(self) -> bool:
        hook = self._hook
        self._hook = None
        if hook is None:
            return False
        current = _gettrace()
        if current is hook.function or current is None:
            _settrace(hook.other)
        return current is hook.function

    def _thread_started(self, frame: FrameType, event: str, argument: Any) -> Any:
        hook = _ThreadHook(self._listener, self._thread_starter)
        _settrace(hook.function)
        return hook.function(frame, event, argument)


class _ThreadHook:
    """`function` is the trace function of one thread. It passes every event on to `other`."""

    def __init__(self, listener: Listener, other: Any) -> None:
        self._listener = listener
        self._ignored = listener.ignored
        self._quiet = listener.quiet
        self.other = other
        self.function: Callable[..., Any] = self._called_beside_other if other else self._called

    def _called(self, frame: FrameType, event: str, argument: Any) -> Any:
        filename = frame.f_globals.get("__file__")  # reading `f_code` is slower, as it calls every audit hook
        try:
            if filename in self._ignored or filename in self._quiet:
                return None
            return self._stepped if self._listener.entered(frame) else None
        except RecursionError:
            return None

    def _called_beside_other(self, frame: FrameType, event: str, argument: Any) -> Any:
        others = self.other and self.other(frame, event, argument)
        if _gettrace() is not self.function:  # coverage.py installs itself again at every call
            self.other = _gettrace()
            _settrace(self.function)
        if self._called(frame, event, argument) is None:
            return others

        def both(frame: FrameType, event: str, argument: Any) -> Any:
            self._stepped(frame, event, argument)
            if others:
                others(frame, event, argument)
            return frame.f_trace

        return both

    def _stepped(self, frame: FrameType, event: str, argument: Any) -> Any:
        try:
            if event == "line":
                self._listener.stepped(frame, frame.f_lineno)
            elif event == "exception":
                self._listener.raised(frame, argument[1])
            elif event == "return":
                self._listener.returned(frame, argument)
        except RecursionError:
            return None  # this keeps the frame's trace function
        return self._stepped


def _gettrace_without_assay() -> Any:
    function = _gettrace()
    hook = getattr(function, "__self__", None)
    return hook.other if isinstance(hook, _ThreadHook) else function


def _belongs_to_coverage(function: object) -> bool:
    return type(getattr(function, "__self__", function)).__module__.partition(".")[0] == "coverage"
