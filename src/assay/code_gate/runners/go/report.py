"""Builds a run from two sources: what `go test -json` printed, and what the injected code wrote down.

The code under test can print anything, so a test passes only if the injected code saw it end well.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from assay.code_gate.runners.go.packages import Package, TestFile
from assay.code_gate.suite.run import Canary, Cause, Probe, Result, ResultStatus, Run

_STATUSES = {"fail": ResultStatus.FAILED, "skip": ResultStatus.SKIPPED, "pass": ResultStatus.PASSED}  # the worst first
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |(?:PASS|FAIL)\s*$|(?:ok|FAIL|\?) *\t|exit status \d)")
_SUBTEST_ENDS = re.compile(r"--- (PASS|FAIL|SKIP): (\w+/\S*) \(")
_NOT_BUILT = re.compile(r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]")
_PANIC = re.compile(r"(?m)^(?:panic|fatal error): .*")
_LINE = re.compile(r"[0-9]{1,9}")
_PROBED: dict[str, Literal["exact", "held", "doubtful"]] = {"exact": "exact", "held": "held", "doubtful": "doubtful"}
_MAX_DETAIL = 2000


class _GoEvent(Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class _PackageLog(Struct):
    """This is what both sources say of one package."""

    actions: defaultdict[str, set[str]] = msgspec.field(default_factory=lambda: defaultdict(set))  # "" is the package
    output_of: defaultdict[str, list[str]] = msgspec.field(default_factory=lambda: defaultdict(list))
    began: dict[str, str] = {}  # each test's file
    ended: defaultdict[str, set[str]] = msgspec.field(default_factory=lambda: defaultdict(set))
    marks: list[list[str]] = []
    canary_results: set[str] = set()
    causes: dict[str, Cause] = {}  # by top-level test

    def marked(self, kind: str) -> list[list[str]]:
        return [words[1:] for words in self.marks if words[0] == kind]

    def detail(self, test: str) -> str:
        return "\n".join(filter(None, self.output_of.get(test, ())))[:_MAX_DETAIL]


class GoReport:
    _decode = msgspec.json.Decoder(_GoEvent).decode

    def __init__(self, packages: Iterable[Package], root: Path, canary: str, chosen: re.Pattern[str]) -> None:
        self._packages = list(packages)
        self._root = root
        self._canary = canary
        self._chosen = chosen
        self._logs: defaultdict[str, _PackageLog] = defaultdict(_PackageLog)
        self._printed: list[str] = []
        self._tool_output: list[str] = []

    def read_output(self, lines: Iterable[bytes]) -> None:
        for raw in lines:
            try:
                event = self._decode(raw)
            except (ValueError, RecursionError):
                event = _GoEvent("output", output=raw.decode(errors="replace"))
            if event.test != self._canary:
                self._printed.append(event.output)
            if not event.package:
                self._tool_output.append(event.output)
                continue
            name = event.package
            if name == "command-line-arguments" and self._packages:
                name = self._packages[0].import_path
            self._logs[name].actions[event.test].add(event.action)
            # Older Go does not see the results that follow output with no line end.
            if (lost := _SUBTEST_ENDS.search(event.output)) and lost[2] in self._logs[name].actions:
                self._logs[name].actions[lost[2]].add(lost[1].lower())
            if self._canary in event.output:
                self._logs[name].canary_results.update(re.findall(f"--- ([A-Z]+): {self._canary}", event.output))
            if event.output and not _FRAMING.match(event.output):
                self._logs[name].output_of[event.test].append(event.output.strip())

    def read_events(self, lines: Iterable[bytes]) -> None:
        names = {package.folder: package.import_path for package in self._packages}
        for raw in lines:
            folder, *words = raw.decode(errors="replace").rstrip("\n").split("\t")
            log = self._logs[names.get(folder, "")]
            match words:
                case ["began", test, file]:
                    log.began[test] = file
                case ["ended", test, status]:
                    log.ended[test].add(status)
                case [_, *_]:
                    log.marks.append(words)

    def run(self) -> Run:
        run = Run(output="".join(self._printed)[-(1 << 20) :])
        not_built = set(_NOT_BUILT.findall(run.output + "".join(self._tool_output)))
        for package in self._packages:
            log = self._logs.get(package.import_path)
            if package.import_path in not_built:
                run.broken |= dict.fromkeys(self._files_with_tests(package), self._build_errors(package))
            elif log and (log.began or log.marks or "skip" not in log.actions[""]):
                self._add_package(package, log, run)
        for name in sorted(not_built - {package.import_path for package in self._packages}):
            run.notes.append(f"{name} does not build")
        run.started = bool(self._logs or not_built)
        return run

    def has_passed(self, import_path: str) -> bool:
        """Says whether both sources saw the package end well."""
        log = self._logs.get(import_path, _PackageLog())
        return (
            "pass" in log.actions[""]
            and "fail" not in log.actions[""]
            and set(map(tuple, log.marked("ran"))) <= {("0",)}
        )

    def _add_package(self, package: Package, log: _PackageLog, run: Run) -> None:
        files = {file.path: file for file in package.files}
        results = list(_results(files, log, self._root))
        has_failure = any(result.status is ResultStatus.FAILED for result in results)
        unreached = [
            Result(id=f"{file.path}::{name}", file=file.path, line=test.line, status=ResultStatus.NOT_RUN)
            for file in package.files
            for name, test in file.tests.items()
            if not file.is_constrained and name not in log.began and self._chosen.search(name)
        ]
        is_over = bool(log.marked("ran"))
        if "fail" in log.actions[""] and not has_failure and (is_over or not log.began):
            run.broken |= dict.fromkeys(self._files_with_tests(package), log.detail("") or "its package failed")
        elif log.marked("left") and not is_over and not log.began:
            why = "TestMain left without running it"
            results += [
                msgspec.structs.replace(result, status=ResultStatus.SKIPPED, detail=why) for result in unreached
            ]
        elif not is_over and (package.reports_its_end or "fail" in log.actions[""] or not log.began):
            results += unreached
        unfinished = sorted({result.file for result in results if result.status is ResultStatus.NOT_RUN})
        has_ended = is_over or log.marked("left") or not package.reports_its_end
        if not (unfinished or has_ended or has_failure):
            unfinished = self._files_with_tests(package)[:1]
        run.cut_short += [file for file in unfinished if file not in run.broken]
        run.results += results
        if canaries := log.marked("canary"):
            passed = ["true"] in canaries or log.canary_results == {"PASS"}
            run.canaries.append(Canary(name="a test", of="runner", passed=passed))
        run.probes += self._probes(package, log, results)

    def _probes(self, package: Package, log: _PackageLog, results: list[Result]) -> Iterator[Probe]:
        green = {result.id.partition("::")[2]: result.id for result in results if result.status is ResultStatus.PASSED}
        for test, place, result, culprit, culprit_line in (words for words in log.marked("probe") if len(words) == 5):
            culprit_file = culprit.removeprefix(f"{self._root.as_posix()}/").removeprefix(f"{package.module}/")
            is_test_or_library = culprit_file.endswith("_test.go") or culprit_file.startswith("vendor/")
            is_source = culprit_file != culprit and not is_test_or_library
            file, _, line = place.rpartition(":")
            is_legible = test in green and result in _PROBED and all(map(_LINE.fullmatch, (line, culprit_line)))
            if is_legible and (result == "exact" or is_source):
                yield Probe(
                    test=green[test],
                    file=file,
                    line=int(line),
                    result=_PROBED[result],
                    why="also holds with other expected values" if is_source else "",
                    culprit_file=culprit_file,
                    culprit_line=int(culprit_line),
                )

    def _files_with_tests(self, package: Package) -> list[str]:
        """A file that is named must yield a passing test later, so those that surely will are preferred."""
        asked = {
            file.path: tests
            for file in package.files
            if (tests := [test for name, test in file.tests.items() if self._chosen.search(name)])
        }
        built = [file.path for file in package.files if file.path in asked and not file.is_constrained]
        sure = [path for path in built if not all(test.may_skip for test in asked[path])]
        return sure or built[:1] or list(asked)[:1]

    def _build_errors(self, package: Package) -> str:
        """Returns the package's own errors, or else those of what it imports."""
        blocks = re.split(r"(?m)^(?=# )", "".join(line for line in self._tool_output if not _FRAMING.match(line)))
        heading = re.compile(rf"# \[?{re.escape(package.import_path)}(?:_test)?[\s\]]")
        lines = "".join(list(filter(heading.match, blocks)) or blocks).splitlines()
        return "\n".join(line for line in lines if not line.startswith("# "))[:_MAX_DETAIL]


def _results(files: dict[str, TestFile], log: _PackageLog, root: Path) -> Iterator[Result]:
    statuses = {name: _status(name, log) for name in log.began}
    for name in dict.fromkeys((*log.began, *log.actions)):
        top = name.partition("/")[0]
        file = files.get(log.began.get(top, ""))
        if file is None or top not in file.tests:
            continue
        status = statuses[top]
        if name != top:
            # Under a passing test nothing failed, whatever was printed.
            possible = log.actions[name] - ({"fail"} if status is ResultStatus.PASSED else set())
            status = next((printed for action, printed in _STATUSES.items() if action in possible), status)
        detail = log.detail(name) if status is not ResultStatus.PASSED else ""
        cause = _cause(top, log, root) if status is ResultStatus.FAILED else Cause.OTHER
        line = file.tests[top].line
        yield Result(id=f"{file.path}::{name}", file=file.path, line=line, status=status, detail=detail, cause=cause)


def _cause(test: str, log: _PackageLog, root: Path) -> Cause:
    """A Go test that did not panic has reported its own failure, which is how Go asserts."""
    if test not in log.causes:
        names = (name for name in log.output_of if name.partition("/")[0] in (test, ""))
        printed = "\n".join(line for name in names for line in log.output_of[name])
        in_source = rf"(?m)^{re.escape(root.as_posix())}/(?!vendor/).*(?<!_test)\.go:\d+"
        if not (panic := _PANIC.search(printed)):
            log.causes[test] = Cause.ASSERTION
        elif panic[0].startswith("panic: test timed out"):
            log.causes[test] = Cause.TIMEOUT
        else:
            log.causes[test] = Cause.SOURCE if re.search(in_source, printed[panic.end() :]) else Cause.OTHER
    return log.causes[test]


def _status(name: str, log: _PackageLog) -> ResultStatus:
    seen = log.ended[name]
    printed = log.actions[name]
    # A panic or a race fails a test only after its cleanup, and an example is judged after it returns.
    if "fail" in seen or ("fail" in printed and ["0"] not in log.marked("ran")):
        return ResultStatus.FAILED
    if not seen:
        return ResultStatus.FAILED if "fail" in log.actions[""] and not log.marked("ran") else ResultStatus.NOT_RUN
    return ResultStatus.SKIPPED if "skip" in seen else ResultStatus.PASSED
