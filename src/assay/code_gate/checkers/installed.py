"""Finds what a checker reads beyond the project's own files, and tells when any of that has changed."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from assay.code_gate.checkers.checker import Setup
from assay.code_gate.checkers.config_files import text_of
from assay.project import platforms, process
from assay.project.names import CACHE_FOLDERS, is_left_out

_CACHES = CACHE_FOLDERS | {".tmp", ".vite", ".vite-temp", ".vitest"}
_MOST_FILES = 300_000
_TIMEOUT = 30  # seconds
_PYTHON_PATH = """import sys; del sys.path[0]; import os
print(*(path for path in sys.path if path != os.path.dirname(os.__file__)), sep="\\n")"""
_GO_FOLDER = re.compile(r'(?<=[\s"])[./][^\s"]*')  # after `use` or `=>`; no module's name starts so


class Installed(Struct, frozen=True):
    digest: str  # of the files' names, sizes and times
    changed_at: int  # in nanoseconds


def python_packages(setup: Setup) -> Iterator[Path]:
    """The tool may have an environment of its own, as under pipx."""
    prefix = setup.program.resolve().parent.parent
    yield from (*prefix.glob("lib/python*/*-packages"), prefix / "Lib/site-packages")
    yield Path(setup.python)
    yield from _paths_printed(setup, setup.python, "-c", _PYTHON_PATH)
    yield from (setup.folder / path for path in setup.env.get("MYPYPATH", "").split(os.pathsep) if path)


def node_packages(setup: Setup) -> Iterator[Path]:
    yield from (folder for folder in setup.program.resolve().parents if folder.name == "node_modules")
    yield from (folder / "node_modules" for folder in (setup.folder, *setup.folder.parents))
    yield from (folder for folder in setup.dependencies if folder.name == "node_modules")


def go_packages(setup: Setup) -> Iterator[Path]:
    """go.sum pins each downloaded module, so only those that a folder replaces can differ."""
    tools, settings, *workspace = _paths_printed(setup, str(setup.program), "env", "GOTOOLDIR", "GOENV", "GOWORK")
    yield from (tools, settings, *workspace)
    for manifest in (*workspace, *(folder / "go.mod" for folder in (setup.folder, *setup.folder.parents))):
        yield from (manifest.parent / path for path in _GO_FOLDER.findall(re.sub(r"//.*", "", text_of(manifest))))


def _paths_printed(setup: Setup, *command: str) -> list[Path]:
    finished = process.run(command, setup.folder, setup.env, _TIMEOUT, stdin=b"")
    if finished.exit_code != 0:
        raise ValueError(f"{command[0]} gave no answer")
    return [setup.folder / line for line in os.fsdecode(finished.stdout).splitlines() if line]


def survey_installed(paths: Iterable[Path], worktree: Path) -> Installed:
    """Covers these files and folders, and what their links lead to. Raises ValueError if they are too many."""
    top = str(worktree)
    pending = sorted({os.path.realpath(path) for path in paths})
    seen = {top}
    stamps = []
    changed_at = 0
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        if path.startswith(top + os.sep) and not is_left_out(top, f"{Path(path).relative_to(top).as_posix()}/file"):
            continue  # it is one of the project's own
        for name, status in _statuses(path, seen):
            changed_at = max(changed_at, status.st_ctime_ns)
            if stat.S_ISLNK(status.st_mode):
                pending.append(os.path.realpath(name))
            if not stat.S_ISDIR(status.st_mode):  # a folder's times change when a cache appears in it
                stamps.append(f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
            if len(stamps) > _MOST_FILES:
                raise ValueError("too many files are installed")
    return Installed(hashlib.sha256(os.fsencode("\n".join(sorted(stamps)))).hexdigest(), changed_at)


def _statuses(path: str, seen: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Yields the path and all below it, except what has been seen."""
    pending = [path]
    while pending:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = platforms.lstat(name := pending.pop())
            yield name, status
            if stat.S_ISDIR(status.st_mode):
                below = {os.path.join(name, entry) for entry in os.listdir(name) if entry not in _CACHES} - seen
                seen |= below
                pending += below
