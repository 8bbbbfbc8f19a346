"""Selects tests by package: it records what each package's tests reach, and leaves out those that a change cannot."""

import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from msgspec import structs

from assay.code_gate.runners.go import command, sources
from assay.code_gate.runners.go.graph import Listed, load_graph
from assay.code_gate.runners.go.packages import Package
from assay.code_gate.runners.go.reads import (
    ReadLog,
    UnknownReachError,
    logger_overlay,
    logs_by_folder,
    named,
    paths_read,
)
from assay.code_gate.runners.go.report import GoReport
from assay.code_gate.suite.reach import Reached
from assay.code_gate.suite.run import Job, Run
from assay.project import platforms

_REFUSED = re.compile(r"assayreads|testdeps")
_MAX_LINE = 100_000  # a shell takes no longer one


class Selection:
    """Making one raises `UnknownReachError` if nothing can be known of any test."""

    def __init__(self, line: str, env: Mapping[str, str], job: Job, timeout: float, injected: Path) -> None:
        if platforms.IS_WINDOWS:
            raise UnknownReachError("runs on Windows")
        plain = command.parse_plain(line, env["GOFLAGS"])
        if plain is None:
            raise UnknownReachError("runs under a command that has other steps, or flags that Assay does not know")
        self._line = line
        self._command = plain
        self._env = env
        self._job = job
        self._location = job.location
        self._injected = injected
        self._graph = load_graph(plain, job.location.root, env, timeout)
        self._roots = {os.path.relpath(root.dir, job.location.root): root for root in self._graph.roots}  # by folder
        self._inputs_of = cache(self._find_inputs)  # most packages go into many binaries
        self._skipped: set[str] = set()  # test files
        self._started = time.time_ns()
        self.overlay = logger_overlay(Path(self._graph.toolchain.goroot), injected)

    def narrowed(self, packages: Sequence[Package], chosen: re.Pattern[str]) -> tuple[str | None, list[Package]]:
        """Returns the line and the packages that must run, or no line if none must.

        A package with no tests stays in the line, so that it is still compiled.
        """
        unreached = {package.folder for package in packages if self._may_leave_out(package, chosen)}
        needed = [root.import_path for folder, root in self._roots.items() if folder not in unreached]
        line = self._command.line_for(needed)
        if not unreached or len(line) > _MAX_LINE:
            return self._line, list(packages)
        self._skipped = {file for folder in unreached for file in _test_files(folder, self._roots[folder])}
        return line if needed else None, [package for package in packages if package.folder not in unreached]

    def left_out(self) -> list[str]:
        """Returns the ids of the tests that the narrowed line does not run."""
        return sorted(test for test in self._job.unreached - self._skipped if test.partition("::")[0] in self._skipped)

    def reached(self, run: Run, report: GoReport) -> Iterator[Reached]:
        """Raises `UnknownReachError` if Go would not build the logger, since the run then shows nothing."""
        if run.exit_code and not run.results and _REFUSED.search(run.output):
            raise UnknownReachError("runs under a Go that does not take Assay's log of reads")
        logs = logs_by_folder(self._injected)
        with_results = {result.file for result in run.results}
        untested = []
        for folder, root in self._roots.items():
            files = _test_files(folder, root)
            if tested := files & with_results:
                log = logs.get(os.path.realpath(root.dir), ReadLog())
                record = _record(self._paths_of(root, log, report))
                yield from (structs.replace(record, file=file) for file in sorted(tested))
            elif files.isdisjoint(self._skipped):
                untested.append(root)
        yield _record(chain(self._toolchain_files(), self._installed_files(), *map(self._embedded_in, untested)))

    def _may_leave_out(self, package: Package, chosen: re.Pattern[str]) -> bool:
        if not self._job.skips_unreached or package.folder not in self._roots:
            return False
        built = _test_files(package.folder, self._roots[package.folder])
        with_tests = {file.path for file in package.files if file.path in built and any(map(chosen.search, file.tests))}
        return bool(with_tests) and with_tests <= self._job.unreached

    def _paths_of(self, root: Listed, log: ReadLog, report: GoReport) -> Iterator[str]:
        if not report.has_passed(root.import_path):
            raise UnknownReachError("is in a package that failed")
        yield from paths_read(log, self._location, self._injected, self._started)
        yield from sources.own_test_inputs(root, self._location)
        for package in self._graph.built_for(root):
            inputs = self._inputs_of(package.import_path)
            if inputs.unknown:
                raise UnknownReachError(inputs.unknown)
            yield from inputs.paths

    def _find_inputs(self, import_path: str) -> Reached:
        return _record(sources.build_inputs(self._graph.packages[import_path], self._location))

    def _embedded_in(self, root: Listed) -> Iterator[str]:
        """No test stands for this package, and a change of prose that it embeds must still start its build."""
        for package in self._graph.built_for(root):
            if sources.is_in_the_worktree(package, self._location):
                own = (*root.test_embed_patterns, *root.x_test_embed_patterns) if package is root else ()
                yield from sources.embedded(package, [*package.embed_patterns, *own], self._location)

    def _installed_files(self) -> Iterator[str]:
        for package in self._graph.packages.values():
            if not package.standard and not sources.is_in_the_worktree(package, self._location):
                yield from sources.installed_files(package)

    def _toolchain_files(self) -> Iterator[str]:
        """Another `go` that appears earlier on the PATH counts too."""
        toolchain = self._graph.toolchain
        goroot = Path(toolchain.goroot)
        files = [goroot / "VERSION", goroot / "go.env", goroot / "bin/go", *Path(toolchain.gotooldir).iterdir()]
        files += map(Path, (toolchain.goenv, toolchain.gomod, toolchain.gowork))
        files += (Path(folder, "go") for folder in os.get_exec_path(self._env))
        wanted = (file for file in files if file.is_absolute() and (file.is_file() or not file.exists()))
        yield from (named(file.resolve(), self._location) for file in wanted)


def _test_files(folder: str, root: Listed) -> set[str]:
    return {posixpath.normpath(f"{folder}/{name}") for name in (*root.test_go_files, *root.x_test_go_files)}


def _record(paths: Iterable[str]) -> Reached:
    try:
        return Reached(paths=sorted(set(paths)))
    except UnknownReachError as why:
        return Reached(unknown=str(why))
    except OSError as error:
        return Reached(unknown=f"uses {error.filename}, which cannot be read")
