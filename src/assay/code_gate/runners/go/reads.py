"""Logs what each package's test process opens, and reads that log."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from assay.code_gate.files.copies import RunLocation
from assay.project import platforms
from assay.project.names import BUILD_FOLDERS, is_left_out
from assay.project.tree import CLOCK_GRAIN_NS

LOGGER = "internal/assayreads"
_HOST = "testing/internal/testdeps/deps.go"  # only a test's main imports this package
_TESTS_END = re.compile(r"func \(TestDeps\) SetPanicOnExit0\((\w+) bool\) \{")
_SYSTEM = ("/proc", "/sys", "/dev")


class UnknownReachError(Exception):
    """Its message says why tests may depend on anything, as in "starts a process"."""


class ReadLog(Struct):
    records: list[tuple[str, str]] = []

    def details(self, kind: str) -> set[str]:
        return {detail for each, detail in self.records if each == kind}


def logger_overlay(goroot: Path, injected: Path) -> dict[str, str]:
    """Returns the files of the standard library to replace."""
    try:
        host = (goroot / "src" / _HOST).read_text(encoding="utf-8")
    except OSError as error:
        raise UnknownReachError("runs under a Go whose library cannot be read") from error
    host, ends = _TESTS_END.subn(r"\g<0> if !\1 { assayreads.End() };", host)
    host, imports = re.subn(r"(?m)^package testdeps$", rf'\g<0>; import "{LOGGER}"', host)
    if not (ends and imports):
        raise UnknownReachError("runs under a version of Go that Assay cannot follow")
    (injected / "reads").mkdir()
    (injected / "testdeps.go").write_text(host, encoding="utf-8")
    return {
        str(goroot / "src" / _HOST): str(injected / "testdeps.go"),
        str(goroot / "src" / LOGGER / "reads.go"): str(injected / "reads.go.txt"),
    }


def logs_by_folder(injected: Path) -> dict[str, ReadLog]:
    logs: dict[str, ReadLog] = {}
    for file in (injected / "reads").iterdir():
        rows = (row.partition("\t") for row in os.fsdecode(file.read_bytes()).split("\0"))
        records = [(kind, detail) for kind, _, detail in rows]
        logs.setdefault(records[0][1], ReadLog()).records += records
    return logs


def paths_read(log: ReadLog, location: RunLocation, injected: Path, started: int) -> Iterator[str]:
    """Yields them as `Reached.paths` has them. The run `started` at that time, in nanoseconds."""
    if not log.details("end"):
        raise UnknownReachError("left no complete log of what it read")
    if log.details("process"):
        raise UnknownReachError("starts a process")
    if _talks_to_others(log):
        raise UnknownReachError("uses the network")
    opened = log.details("open")
    for name in opened | log.details("stat"):
        path = Path(name or "/")
        if path.is_relative_to(location.top):
            yield from _in_the_worktree(path, location, is_opened=name in opened)
        elif not any(path.is_relative_to(folder) for folder in (str(injected), *_SYSTEM)):
            yield from _elsewhere(path, started, is_opened=name in opened)


def named(path: Path, location: RunLocation) -> str:
    """Returns a real path as `Reached.paths` has it."""
    return os.path.relpath(path, location.root) if path.is_relative_to(location.top) else str(path)


def require_surveyed(path: Path, location: RunLocation) -> None:
    inside = path.relative_to(location.top)
    is_build_output = not (BUILD_FOLDERS - {"target"}).isdisjoint(inside.parts[:-1])
    if is_left_out(str(location.top), inside.as_posix()) and not is_build_output:
        raise UnknownReachError(f"reads {inside}, which Assay does not keep track of")


def _talks_to_others(log: ReadLog) -> bool:
    """A connection stays within the process if the process listens at one of its ends."""
    listeners = log.details("listener") - {""}
    ends = [detail.partition("\t")[::2] for detail in log.details("socket")]
    clients = {peer for local, peer in ends if local in listeners} - {""}  # one that was reset no longer knows its peer
    return any(local not in listeners | clients and peer not in listeners for local, peer in ends)


def _in_the_worktree(path: Path, location: RunLocation, *, is_opened: bool) -> Iterator[str]:
    if is_opened or path.name != ".git":  # many tests look for it to find the root
        require_surveyed(path, location)
        yield named(path, location)
    if is_opened and os.path.isdir(path):
        yield f"{named(path, location)}/"
        # A listing can give each file's size and mode, with no further entry in the log.
        yield from (named(Path(entry), location) for entry in os.scandir(path) if not entry.is_dir())


def _elsewhere(path: Path, started: int, *, is_opened: bool) -> Iterator[str]:
    temporary = Path(tempfile.gettempdir()).resolve()
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    if temporary == path or (is_folder and not is_opened):
        return
    exists = os.path.lexists(path)
    is_written = exists and platforms.lstat(path).st_ctime_ns >= started - _grain(path)
    if path.is_relative_to(temporary) and (is_written or not exists):
        return
    if is_written:
        raise UnknownReachError(f"uses {path}, which changed during the run")
    yield f"{path}/" if is_folder else str(path)


def _grain(path: Path) -> int:
    return 0 if platforms.lstat(path).st_ctime_ns % 10**9 else CLOCK_GRAIN_NS
