"""Reports which of the project's files this process writes, and whether a test or the source reads each."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from .plan import Plan

# Each of these audit events changes the files at these positions of its arguments.
_CHANGES = {
    "os.link": (1,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "shutil.rmtree": (0,),
}
_WRITING = os.O_WRONLY | os.O_RDWR
# These are bound now, since a test may patch any of these.
_getcwd = os.getcwd
_fsdecode = os.fsdecode
_join = os.path.join
_normpath = os.path.normpath


def watch_files(plan: Plan) -> None:
    reported = set()

    def report(path: Any, is_written: bool) -> None:
        file = plan.project_path(_normpath(_join(_getcwd(), _fsdecode(path))))
        if not file or (not is_written and file.endswith((".py", ".pyc"))):
            return
        use = "written" if is_written else _reader(plan)
        if use and (file, use) not in reported:
            reported.add((file, use))
            plan.emit("OpenedFile", file=file, use=use)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            with contextlib.suppress(Exception):  # an error here would be raised in the test
                report(arguments[0], bool(arguments[2] & _WRITING))
        elif event in _CHANGES:
            with contextlib.suppress(Exception):
                for position in _CHANGES[event]:
                    report(arguments[position], True)

    sys.addaudithook(audit)


def report_loaded(plan: Plan) -> None:
    files = set()
    for module in list(sys.modules.values()):
        with contextlib.suppress(Exception):
            files.add(plan.project_path(object.__getattribute__(module, "__dict__").get("__file__")))
    plan.emit("Loaded", files=sorted(files - {""}))


def _reader(plan: Plan) -> str:
    """The nearest of the project's own functions on the stack counts as the reader."""
    frame = sys._getframe().f_back
    while frame and not plan.project_path(frame.f_code.co_filename):
        frame = frame.f_back
    if frame is None:
        return ""
    return "read_by_source" if plan.is_source(frame.f_code.co_filename) else "read_by_test"
