"""Tells the injected code which places to watch, and turns its readings into the records of a run."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from msgspec import structs
from tree_sitter import Node

from assay.code_gate.files.languages import MAX_SOURCE
from assay.code_gate.runners.javascript.watching.declarations import Declaration
from assay.code_gate.runners.javascript.watching.modules import Modules, Origin
from assay.code_gate.runners.javascript.watching.readings import Reading, load_readings
from assay.code_gate.runners.javascript.watching.watched_file import Flaws, WatchedFile
from assay.code_gate.suite.run import EXECUTED, Job, LinesRun, Observation, Result, ResultStatus, Run, Unwatched, Watch
from assay.project.syntax import line

_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_ONLY_TYPES = re.compile(r"-d\.[cm]?tsx?$")  # vitest gives these to the compiler, and runs nothing
_BUILD_FOLDERS = {"dist", "build", "out", ".output", ".next", "distribution"}


class Watcher:
    def __init__(self, job: Job, watch: Watch, injected: Path, runner: str) -> None:
        self._watch = watch
        self._unreached = job.unreached
        self._changed = [path for path in watch.changed_lines if path.endswith(_SUFFIXES)]
        self._log = injected / "counting" / "readings"
        self._log.touch()
        modules = Modules(job.location.root, job.frozen)
        paths = {name: job.location.root / name for name in watch.test_files if name.endswith(_SUFFIXES)}
        self._files = {
            name: WatchedFile(name, path.read_bytes(), modules, awaits_expects=runner == "vitest")
            for name, path in paths.items()
            if path.is_file() and path.stat().st_size <= MAX_SOURCE
        }
        spans = {name: file.spans() for name, file in self._files.items()}
        self._log.with_name("places").write_text(json.dumps(spans), encoding="ascii")

    def report_to(self, run: Run) -> None:
        by_file: defaultdict[str, list[Reading]] = defaultdict(list)
        for reading in load_readings(self._log):
            by_file[reading.file].append(reading)
        readings = [reading for group in by_file.values() for reading in group]
        lines = _merged(reading.lines for reading in readings)
        run.lines_run += [LinesRun(file=file, lines=numbers) for file, numbers in lines.items()]
        builds = self._unmapped_builds(readings)
        results: defaultdict[str, list[Result]] = defaultdict(list)
        for result in run.results:
            may_run_changes = self._changed and result.file not in self._unreached
            is_wanted = (may_run_changes or result.file in self._files) and not _ONLY_TYPES.search(result.file)
            if is_wanted and result.status in EXECUTED:
                results[result.file].append(result)
        gaps = {file: why for file in (*results, "") if (why := _why_incomplete(file, by_file[file]))}
        declared_at: dict[str, int] = {}
        for file, tests in results.items():
            if file in self._files and file in gaps:
                run.unwatched.append(Unwatched(why=gaps[file], file=file))
            elif file in self._files:
                observer = _Observer(self._files[file], by_file[file], builds, tests)
                run.observations += observer.observations()
                declared_at |= observer.lines_of_tests()
        run.results = [structs.replace(result, line=declared_at.get(result.id, result.line)) for result in run.results]
        run.unwatched += self._uncounted(readings, builds, next(iter(gaps.values()), ""), lines)

    def _unmapped_builds(self, readings: list[Reading]) -> set[str]:
        """Returns the scripts that may be compiled from a changed file, with no map that says so."""
        compiled = {PurePosixPath(path).stem for path in self._changed if path.endswith(("ts", "tsx", "jsx"))}
        scripts = {script for reading in readings for script in reading.scripts}
        direct = {PurePosixPath(script).stem for script in scripts.intersection(self._changed)}
        scripts -= {*self._changed, *(script for reading in readings for script in reading.mapped)}
        return {
            str(path)
            for path in map(PurePosixPath, scripts)
            if _BUILD_FOLDERS.intersection(path.parts)
            or (path.suffix.endswith("js") and path.stem in compiled - direct)
        }

    def _uncounted(
        self, readings: list[Reading], builds: set[str], gap: str, lines: dict[str, list[int]]
    ) -> Iterator[Unwatched]:
        """Yields the changed files of which more lines may have run than were counted."""
        unmapped = {script for reading in readings for script in reading.unmapped}
        loaded = {script for reading in readings for script in reading.scripts}
        if not gap and any("worker" in reading.out_of_sight for reading in readings):
            gap = "a test started a worker or process whose lines cannot be counted"
        for path in self._changed:
            why = gap
            if path in unmapped:
                why = "a loader changed it and left no source map"
            elif builds and path not in loaded:
                why = f"the tests ran {min(builds)}, which has no source map that leads to the present source"
            if why and len(lines.get(path, ())) < len(self._watch.changed_lines[path]):
                yield Unwatched(why=why, file=path)


def _why_incomplete(file: str, readings: list[Reading]) -> str:
    name = file or "a child process of a test"
    stages = Counter(reading.stage for reading in readings)
    if problem := next((reading.problem for reading in readings if reading.problem), ""):
        return f"V8's counters could not be read in {name}: {problem}"
    if stages["last"] < stages["first"]:
        return f"{name} was ended before its counters were read"
    return f"{name} ran where Assay cannot watch, such as a browser or a custom runner" if file and not readings else ""


def _merged(groups: Iterator[dict[str, list[int]]]) -> dict[str, list[int]]:
    merged: defaultdict[str, set[int]] = defaultdict(set)
    for group in groups:
        for file, numbers in group.items():
            merged[file].update(numbers)
    return {file: sorted(numbers) for file, numbers in merged.items()}


class _Observer:
    """Makes the observations of one test file."""

    def __init__(self, file: WatchedFile, readings: list[Reading], builds: set[str], results: list[Result]) -> None:
        self._file = file
        self._builds = builds
        self._all = readings
        self._places_run: dict[tuple[int, ...], set[Node]] = {}
        self._by_test: defaultdict[str, list[Reading]] = defaultdict(list)
        for reading in readings:
            for test in reading.tests or [""]:
                self._by_test[test].append(reading)
        self._lost = {file.places[place] for reading in readings for place in reading.lost_places}
        self._set_up_lines = _merged(reading.entered for reading in self._by_test[""])
        self._set_up_is_partial = any(map(self._misses_something, self._by_test[""]))
        self._rows: defaultdict[Declaration, list[Result]] = defaultdict(list)
        self._undeclared: list[Result] = []
        for result in results:
            name = result.id.removeprefix(f"{result.file}::")
            declaration = file.declarations.find(name, self._places(self._by_test[result.id]))
            (self._rows[declaration] if declaration else self._undeclared).append(result)

    def lines_of_tests(self) -> dict[str, int]:
        return {row.id: line(declaration.call) for declaration, rows in self._rows.items() for row in rows}

    def observations(self) -> Iterator[Observation]:
        yield from map(self._of_unknown_declaration, self._undeclared)
        for declaration, rows in self._rows.items():
            yield from self._of_rows(declaration, rows)

    def _of_unknown_declaration(self, result: Result) -> Observation:
        readings = self._by_test[result.id] or self._all
        seen = self._plain(result, readings)
        used = any(reading.scripts and not reading.is_shared for reading in readings)
        return structs.replace(seen, used_project=used, is_partial=seen.is_partial or not used)

    def _of_rows(self, declaration: Declaration, rows: list[Result]) -> Iterator[Observation]:
        """The rows of a table are judged together, since one row may rightly leave a loop empty."""
        readings = [reading for row in rows for reading in self._by_test[row.id]]
        # Before 30, jest starts a concurrent test ahead of its turn.
        was_seen = declaration.has_started(self._places(readings))
        was_read_alone = was_seen and not any(reading.is_shared for reading in readings)
        readings = readings if was_seen else self._all
        ran = self._places(readings)
        ran_code = any(reading.scripts for reading in readings)
        origin = Origin.PROJECT if ran_code and was_read_alone else self._file.origin(declaration, was_read_alone)
        used = origin is not Origin.TEST and not self._file.owes_all_to_hooks(declaration)
        flaws = Flaws()
        if declaration.has_started(ran) and all(row.status is ResultStatus.PASSED for row in rows):
            helpers = {helper for reading in readings for helper in reading.helpers}
            flaws = self._file.flaws(declaration, ran, self._lost, helpers)
        for row in rows:
            seen = self._plain(row, self._by_test[row.id] if was_seen else self._all)
            yield structs.replace(seen, used_project=used, is_partial=used and seen.is_partial, **flaws._asdict())

    def _plain(self, result: Result, readings: list[Reading]) -> Observation:
        lines = _merged(iter((self._set_up_lines, *(reading.entered for reading in readings))))
        is_partial = self._set_up_is_partial or any(map(self._misses_something, readings))
        return Observation(test=result.id, used_project=True, lines=lines, is_partial=is_partial)

    def _misses_something(self, reading: Reading) -> bool:
        return bool(reading.out_of_sight or reading.unmapped or self._builds.intersection(reading.scripts))

    def _places(self, readings: list[Reading]) -> set[Node]:
        """Tests that share a reading share the answer, so the work does not grow with their number."""
        distinct = {id(reading): reading for reading in readings}
        key = tuple(distinct)
        if key not in self._places_run:
            numbers = {place for reading in distinct.values() for place in reading.places}
            self._places_run[key] = {self._file.places[place] for place in numbers}
        return self._places_run[key]
