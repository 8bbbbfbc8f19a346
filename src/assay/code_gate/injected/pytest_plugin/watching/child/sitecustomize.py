"""Reports the changed lines that a test's child process runs. It leaves the child's own settings as they were."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec")


class _Reporter:
    """The plan has the events file, and then a row for each source file: its path, its name as JSON, and its lines."""

    def __init__(self, plan: str) -> None:
        self._events, *rows = plan.split("\n")
        cells = (row.split("\t") for row in rows)
        self._wanted = {path: (name, set(map(int, lines.split()))) for path, name, lines in cells}
        self._files: dict[str, tuple[str, set[int]] | None] = {}

    def called(self, frame: FrameType, event: str, argument: Any) -> Any:
        filename = frame.f_code.co_filename
        if filename not in self._files:
            self._files[filename] = None if filename.startswith("<") else self._wanted.get(os.path.realpath(filename))
        file = self._files[filename]
        if file and frame.f_lineno in file[1] and event == "line":
            file[1].discard(frame.f_lineno)
            self._emit(f'"LinesRun", "file": {file[0]}, "lines": [{frame.f_lineno}]')
        return self.called if file and file[1] else None

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith("_thread.start") and (threading := sys.modules.get("threading")):
            threading.settrace(threading._trace_hook or self.called)
        elif event in _STARTS_A_PROGRAM and "python" in repr(arguments[:2]):
            self.give_up()

    def give_up(self) -> None:
        self._emit('"Unwatched", "why": "a test started a Python process that could not be traced"')

    def _emit(self, fields: str) -> None:
        try:  # the file is opened each time, since the child may close or count its descriptors
            events = _open_to_append(self._events)
            os.write(events, f'{{"type": {fields}}}\n'.encode())
            os.close(events)
        except OSError:  # the child has outlived the run
            return


def _open_to_append(path: str) -> int:
    """As in the plug-in, which a child cannot import."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        own = _winapi.GetCurrentProcess()
        only_append = 0x100004  # SYNCHRONIZE and FILE_APPEND_DATA
        handle = _winapi.DuplicateHandle(own, msvcrt.get_osfhandle(descriptor), own, only_append, False)
        os.close(descriptor)
        descriptor = msvcrt.open_osfhandle(handle, os.O_APPEND | os.O_NOINHERIT)
    return descriptor


def _start() -> None:
    folder = os.path.dirname(__file__)
    sys.path.remove(folder)
    if others := [entry for entry in os.environ.pop("PYTHONPATH").split(os.pathsep) if entry != folder]:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
    reporter = _Reporter(os.environ.pop("ASSAY_CHILD_PLAN"))
    if sys.gettrace() is None:
        sys.addaudithook(reporter.audit)
        sys.settrace(reporter.called)
    else:
        reporter.give_up()
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the one that this file stands in front of
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _start()
