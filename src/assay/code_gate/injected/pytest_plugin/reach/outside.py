"""Notes what a test uses beside the project's functions: files, folders, other processes. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import os
import sys
from types import FrameType
from typing import Any

from ..plan import Plan
from ..watching.children import is_self_contained

STARTS_A_PROCESS = "starts a process"
EVENTS = frozenset(
    {
        *("open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect", "socket.connect", "socket.sendto"),
        *("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec", "os.fork", "os.forkpty"),
        "_winapi.CreateProcess",
    }
)
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_OWN_PACKAGE = __name__.partition(".")[0]
_TOOLS = (
    "_pytest",
    "coverage",
    "hypothesis",
    _OWN_PACKAGE,
)  # they read the code to run it, show it or find values in it
_ASK_THE_SYSTEM = ("platform", "ctypes.util", "uuid")  # the programs that these start know nothing of the project
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_WRITING = os.O_WRONLY | os.O_RDWR
# These are bound now, since a test may patch any of these.
_getcwd = os.getcwd
_fsdecode = os.fsdecode
_join = os.path.join
_normpath = os.path.normpath
_getframe = sys._getframe
_waitid: Any = getattr(os, "waitid", None)
_getrusage: Any = None if sys.platform == "win32" else __import__("resource").getrusage
_CHILDREN = -1


class Scope:
    """This is what one test, one fixture of a wider scope, or the loading of modules has depended on."""

    def __init__(self) -> None:
        self.functions: set[int] = set()
        self.paths: set[str] = set()
        self.modules: list[str] = []
        self.unknown = ""
        self.sources: set[Scope] = set()  # it depends on all that these depend on

    def with_sources(self) -> Scope:
        whole = Scope()
        whole.modules = self.modules
        pending = [self]
        while pending:
            scope = pending.pop()
            whole.functions |= scope.functions
            whole.paths |= scope.paths
            whole.unknown = whole.unknown or scope.unknown
            pending += scope.sources - whole.sources
            whole.sources |= scope.sources
        return whole


class Outside:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._writers: dict[str, set[Scope]] = {}
        self._children_used = _children_used()
        self._started_a_harmless_child = False
        self.installed: set[str] = set()  # absolute paths
        self.listed_by_pytest: set[str] = set()

    def note(self, event: str, arguments: tuple[Any, ...], scope: Scope) -> None:
        """Call it straight from the audit hook."""
        frame = _getframe(2)
        if event == "open":
            self._opened(arguments[0], arguments[2], frame, scope)
        elif event == "sqlite3.connect":
            self._opened(str(arguments[0]).replace("file:", "").partition("?")[0], os.O_RDWR, frame, scope)
        elif event == "os.rename":
            self._opened(arguments[1], os.O_WRONLY, frame, scope)
        elif event in ("os.listdir", "os.scandir"):
            self._listed(arguments[0], frame, scope)
        elif event.startswith("socket."):
            scope.unknown = "uses the network"
        elif _only_asks_the_system(frame) or (event == "subprocess.Popen" and is_self_contained(arguments[1])):
            self._started_a_harmless_child = True
        else:
            scope.unknown = STARTS_A_PROCESS

    def note_children(self, scope: Scope) -> None:
        """Some ways to start a process give no audit event, and a pool's workers serve later tests too."""
        used = _children_used()
        if (used != self._children_used and not self._started_a_harmless_child) or _has_children():
            scope.unknown = scope.unknown or STARTS_A_PROCESS
        self._children_used = used
        self._started_a_harmless_child = False

    def _opened(self, path: Any, flags: int, frame: FrameType, scope: Scope) -> None:
        if isinstance(path, int) or path in ("", ":memory:"):
            return
        full = _normpath(_join(_getcwd(), _fsdecode(path)))
        if full.endswith(".pyc") or full.startswith((self._plan.scratch, self._plan.cache or "\0", *_NOT_FILES)):
            return
        if full.endswith(".py") and not flags & _WRITING and _package_behind(frame) in ("importlib", *_TOOLS):
            return
        file = self._plan.project_path(full)
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            if full in self._writers:
                scope.sources |= self._writers[full]
            elif file:
                scope.paths.add(file)
            else:
                self.installed.add(full)
        if flags & _WRITING:
            self._writers.setdefault(full, set()).add(scope)

    def _listed(self, path: Any, frame: FrameType, scope: Scope) -> None:
        asker = _package_behind(frame)
        if isinstance(path, int) or asker in ("importlib", _OWN_PACKAGE):
            return
        full = _normpath(_join(_getcwd(), _fsdecode(path or ".")))
        folder = "." if full == self._plan.root else self._plan.project_path(full)
        if folder:
            (self.listed_by_pytest if asker in _TOOLS else scope.paths).add(f"{folder}/")
        elif asker not in _TOOLS and not full.startswith(_NOT_FILES):
            self.installed.add(_join(full, ""))


def _package_behind(frame: FrameType | None) -> str:
    """Returns the package for which the standard library is at work here. The import system counts as one."""
    while frame:
        name = str(frame.f_globals.get("__name__"))
        if name.startswith(("importlib._bootstrap", "importlib.metadata", "_frozen_importlib")):
            return "importlib"
        if not _is_standard(frame):
            return name.partition(".")[0]
        frame = frame.f_back
    return ""


def _only_asks_the_system(frame: FrameType | None) -> bool:
    while frame and (_is_standard(frame) or str(frame.f_globals.get("__name__")).startswith(_OWN_PACKAGE)):
        if frame.f_globals.get("__name__") in _ASK_THE_SYSTEM:
            return True
        frame = frame.f_back
    return False


def _is_standard(frame: FrameType) -> bool:
    file = str(frame.f_globals.get("__file__"))
    return file.startswith(_STANDARD_LIBRARY) and "-packages" not in file


def _children_used() -> object:
    return _getrusage and _getrusage(_CHILDREN).ru_minflt


def _has_children() -> bool:
    if sys.platform == "win32" or _waitid is None:
        return "multiprocessing.process" in sys.modules and bool(
            vars(sys.modules["multiprocessing.process"])["_children"]
        )
    with contextlib.suppress(ChildProcessError):
        _waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return False
