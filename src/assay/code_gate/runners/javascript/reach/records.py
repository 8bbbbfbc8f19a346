"""Turns the notes that the injected code took during a run into `Reached` records."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from assay.code_gate.runners.javascript.reach.effect import SCRIPT, STILL_THERE
from assay.code_gate.suite.reach import EVERYTHING_BELOW, Reached
from assay.code_gate.suite.run import Job
from assay.project import platforms
from assay.project.names import CACHE_FOLDERS, DEPENDENCY_FOLDERS

_SUITE = ""  # in the place of a test file
_NOT_DIGESTED = CACHE_FOLDERS | DEPENDENCY_FOLDERS
_INSTALLED = re.compile(r"[\\/]node_modules[\\/](?!\.(?!pnpm|store))")  # tools keep their caches in dot folders there
_STYLES = re.compile(r"\.(?:p?css|postcss|s[ac]ss|less|styl(?:us)?)$")
_COMPILER = re.compile(r"[\\/]node_modules[\\/]@(?:swc|oxc-[\w-]+)[\\/]")
_DEVICES = ("/dev/", "/proc/", "/sys/")


class _Notes(Struct):
    """Each path is absolute, as the code gave it."""

    file: str = _SUITE
    is_complete: bool = False  # the test file ran to its end
    read: set[str] = set()
    sought: set[str] = set()  # only their presence or their status was asked for
    listed: set[str] = set()
    searched: set[str] = set()  # folders, with all that lies below them
    written: set[str] = set()
    cached: set[str] = set()  # the runner or a loader wrote these for itself
    served: set[str] = set()  # the runner compiled these for one test file or another
    started: set[str] = set()  # the runner read these test files only in order to run them
    imports: dict[str, list[str]] = {}  # by served file
    unknown: set[str] = set()

    def absorb(self, other: "_Notes") -> None:
        for kind in ("read", "sought", "listed", "searched", "written", "cached", "served", "started", "unknown"):
            getattr(self, kind).update(getattr(other, kind))
        for file, imported in other.imports.items():
            self.imports[file] = [*self.imports.get(file, ()), *imported]
        self.is_complete |= other.is_complete


def reached_in(injected: Path, job: Job, search_path: str) -> list[Reached]:
    """Returns a record for each test file that ran to its end, and one for the suite."""
    try:
        notes = _load(injected / "reach" / "notes")
    except (OSError, ValueError):
        return []
    suite = notes.pop(_SUITE, _Notes())
    if str(injected / "reach" / "probe.mjs") not in suite.read:
        suite.unknown.add("loads modules where Assay cannot see them")
    places = _Places(injected, job, [suite, *notes.values()])
    suite.read = (suite.read - suite.started) | _served_to_no_test(suite, notes.values())
    suite.sought -= {str(job.location.root / file) for file in (*notes, *job.unreached)}  # it sorts them by size
    suite.sought.update(_ways_to_node(search_path))
    tests = {file: seen for file, seen in notes.items() if _is_whole(seen, job.location.root)}
    for group in _sharing_files(list(notes.values())):
        together = _Notes()
        for seen in group:
            together.absorb(seen)
        tests |= {seen.file: together for seen in group if seen.file in tests}

    shared, unknown = places.name(suite, is_test=False)
    records = []
    for file, seen in tests.items():
        paths, why = places.name(seen, is_test=True)
        outside = set(filter(os.path.isabs, paths))
        shared |= outside
        records.append(Reached(file=file, paths=sorted(paths - outside), unknown=why))
    return [*records, Reached(paths=sorted(shared), unknown=unknown)]


def _load(log: Path) -> dict[str, _Notes]:
    decode = msgspec.json.Decoder(_Notes).decode
    by_file: dict[str, _Notes] = {}
    with log.open("rb") as lines:
        for more in map(decode, lines):
            by_file.setdefault(more.file, _Notes(file=more.file)).absorb(more)
    return by_file


def _is_whole(notes: _Notes, root: Path) -> bool:
    """Notes that lack the test file itself come from a runner that loads modules in some other way."""
    return notes.is_complete and str(root / notes.file) in notes.read


def _served_to_no_test(suite: _Notes, tests: Iterable[_Notes]) -> set[str]:
    """Returns what the runner compiled for itself, such as an environment, or into another file, as with styles."""
    pending = list(suite.served.difference(*(notes.read for notes in tests)))
    pending += [part for file, parts in suite.imports.items() if _STYLES.search(file) for part in parts]
    found = set()
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += suite.imports.get(file, ())
    return found


def _ways_to_node(search_path: str) -> Iterator[str]:
    """Yields the places where the shell looks for `node`, up to the one where it finds it."""
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        found = shutil.which("node", path=folder)
        yield found or os.path.join(folder, "node")
        if found:
            return


def _sharing_files(tests: list[_Notes]) -> list[list[_Notes]]:
    """Groups the test files of which one writes what another uses. They run together or not at all."""
    writers = defaultdict(set)
    parents = defaultdict(set)
    for notes in tests:
        for path in notes.written:
            if not path.startswith(_DEVICES):
                writers[path].add(notes.file)
                parents[os.path.dirname(path)].add(notes.file)
    groups = {notes.file: [notes] for notes in tests}
    for notes in tests if writers else ():
        used = notes.read | notes.sought | notes.listed | notes.searched | notes.written
        others = {file for path in _with_ancestors(used) & writers.keys() for file in writers[path]}
        others.update(*(parents.get(folder, ()) for folder in notes.listed))
        for folder in notes.searched:
            others.update(*(files for path, files in writers.items() if path.startswith(folder + os.sep)))
        for other in others:
            if groups[other] is not groups[notes.file]:
                joined = groups[other] + groups[notes.file]
                groups |= {member.file: joined for member in joined}
    return list({id(group): group for group in groups.values() if len(group) > 1}.values())


def _with_ancestors(paths: Iterable[str]) -> set[str]:
    found = set()
    for path in paths:
        ancestor = path
        while ancestor not in found:
            found.add(ancestor)
            ancestor = os.path.dirname(ancestor)
    return found


class _Place(Struct, frozen=True):
    names: tuple[str, ...] = ()  # as `Reached.paths` has them
    is_folder: bool = False
    doubt: str = ""  # why whatever reads it may depend on anything
    doubt_in_test: str = ""


class _Places:
    """Names the paths of a run so that they mean the same in the project and in any copy of it."""

    def __init__(self, injected: Path, job: Job, notes: list[_Notes]) -> None:
        self._root = str(job.location.root)
        self._top = f"{job.location.top}{os.sep}"
        self._original_top = f"{job.location.original_top}{os.sep}"
        self._started = platforms.stat(injected / "plan").st_ctime_ns
        own = (injected.parent.parent, job.state or injected)
        self._ignored = (*(f"{folder}{os.sep}" for folder in own), *_DEVICES)
        self._temporary = f"{os.path.realpath(tempfile.gettempdir())}{os.sep}"
        self._cached = set().union(*(seen.cached for seen in notes))
        self._written = set().union(*(seen.written for seen in notes))
        self._known: dict[str, _Place] = {}
        self._real_folders: dict[str, str] = {}

    def name(self, notes: _Notes, is_test: bool) -> tuple[set[str], str]:
        """Returns the paths of a record, and why it may depend on anything."""
        paths: set[str] = set()
        doubts = set(notes.unknown)
        for path in notes.read | notes.sought | notes.written:
            place = self._place(path)
            if place.is_folder:  # the status of one outside the project changes with all that happens in it
                paths.update(name + STILL_THERE for name in place.names if not os.path.isabs(name))
            else:
                paths.update(place.names)
            if path in notes.read:
                doubts.add(place.doubt or (place.doubt_in_test if is_test else ""))
        for path in notes.listed:
            paths.update(f"{name}/" for name in self._place(path).names)
        for name in (name for path in notes.searched for name in self._place(path).names):
            paths.update((name, f"{name}/{EVERYTHING_BELOW}"))
            doubts.add(f"reads all of {name}" if os.path.isabs(name) or name == "." else "")
        return paths, min(filter(None, doubts), default="")

    def _place(self, path: str) -> _Place:
        if path not in self._known:
            self._known[path] = _Place() if f"{path}{os.sep}".startswith(self._ignored) else self._look_up(path)
        return self._known[path]

    def _look_up(self, path: str) -> _Place:
        real = self._real(path)
        is_ours = path in self._cached or not self._written.isdisjoint(_with_ancestors([path]))
        names = dict.fromkeys(filter(None, (self._name(form, is_ours) for form in (real, path))))
        try:
            status = platforms.stat(real)
        except (OSError, ValueError):
            return _Place(tuple(names))
        if os.path.isdir(real):
            return _Place(tuple(names), is_folder=True)
        shown = self._relative(real) or real
        doubt = in_test = ""
        if names and not is_ours and status.st_ctime_ns >= self._started:
            doubt = f"reads {shown}, which another step or process wrote"
        if real.endswith(".node") and not _COMPILER.search(real):
            in_test = "loads a native addon"
        elif SCRIPT.search(real) and not (is_ours or self._relative(real) or _INSTALLED.search(real)):
            in_test = f"loads {shown}, which may be built from anything"
        return _Place(tuple(names), doubt=doubt, doubt_in_test=in_test)

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        try:
            if folder not in self._real_folders:
                self._real_folders[folder] = os.path.realpath(folder)
        except ValueError:  # it holds a null byte
            return ""
        real = os.path.join(self._real_folders[folder], name)
        return os.path.realpath(real) if os.path.islink(real) else real

    def _name(self, path: str, is_ours: bool) -> str:
        if relative := self._relative(path):
            return relative
        if is_ours or not path or "\0" in path:
            return ""
        if path.startswith(self._top):
            return self._original_top + path.removeprefix(self._top)
        if not f"{path}{os.sep}".startswith(self._temporary):
            return path
        return path if os.path.isfile(path) and (_INSTALLED.search(path) or os.access(path, os.X_OK)) else ""

    def _relative(self, path: str) -> str:
        """Returns the path from the run's root, if it is one of the project's own files."""
        if not f"{path}{os.sep}".startswith(self._top) or "\0" in path:
            return ""
        if not _NOT_DIGESTED.isdisjoint(path.removeprefix(self._top).split(os.sep)):
            return ""
        return os.path.relpath(path, self._root).replace(os.sep, "/")
