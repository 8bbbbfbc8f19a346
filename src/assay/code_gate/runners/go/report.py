"""Making a run of two accounts: what `go test -json` printed, and what the injected code wrote down.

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
from assay.code_gate.suite.run import Canary, Probe, Result, ResultStatus, Run

_VERDICTS = {"fail": ResultStatus.FAILED, "skip": ResultStatus.SKIPPED, "pass": ResultStatus.PASSED}  # the worst first
_FRAMING = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |(?:PASS|FAIL)\s*$|(?:ok|FAIL|\?) *\t|exit status \d)")
_SUBTEST_ENDS = re.compile(r"--- (PASS|FAIL|SKIP): (\w+/\S*) \(")
_NOT_BUILT = re.compile(r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]")
_LINE = re.compile(r"[0-9]{1,9}")
_PROBED: dict[str, Literal["exact", "held", "doubtful"]] = {"exact": "exact", "held": "held", "doubtful": "doubtful"}
_MAX_DETAIL = 2000


class _GoEvent(Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class Account(Struct):
    """Of one package."""

    actions: defaultdict[str, set[str]] = msgspec.field(default_factory=lambda: defaultdict(set))  # "" is the package
    said: defaultdict[str, list[str]] = msgspec.field(default_factory=lambda: defaultdict(list))
    began: dict[str, str] = {}  # test: its file
    ended: defaultdict[str, set[str]] = msgspec.field(default_factory=lambda: defaultdict(set))
    marks: list[list[str]] = []
    of_the_canary: set[str] = set()

    def marked(self, kind: str) -> list[list[str]]:
        return [words[1:] for words in self.marks if words[0] == kind]

    def detail(self, test: str) -> str:
        return "\n".join(filter(None, self.said.get(test, ())))[:_MAX_DETAIL]


class GoReport:
    _decode = msgspec.json.Decoder(_GoEvent).decode

    def __init__(self, packages: Iterable[Package], root: Path, canary: str, chosen: re.Pattern[str]) -> None:
        self._packages = list(packages)
        self._root = root
        self._canary = canary
        self._chosen = chosen
        self._accounts: defaultdict[str, Account] = defaultdict(Account)
        self._printed: list[str] = []
        self._by_the_tools: list[str] = []

    def read_output(self, lines: Iterable[bytes]) -> None:
        for raw in lines:
            try:
                event = self._decode(raw)
            except (ValueError, RecursionError):
                event = _GoEvent("output", output=raw.decode(errors="replace"))
            if event.test != self._canary:
                self._printed.append(event.output)
            if not event.package:
                self._by_the_tools.append(event.output)
                continue
            name = event.package
            if name == "command-line-arguments" and self._packages:
                name = self._packages[0].import_path
            self._accounts[name].actions[event.test].add(event.action)
            # Older Go does not see the results that follow output with no line end.
            if (lost := _SUBTEST_ENDS.search(event.output)) and lost[2] in self._accounts[name].actions:
                self._accounts[name].actions[lost[2]].add(lost[1].lower())
            if self._canary in event.output:
                self._accounts[name].of_the_canary.update(re.findall(f"--- ([A-Z]+): {self._canary}", event.output))
            if event.output and not _FRAMING.match(event.output):
                self._accounts[name].said[event.test].append(event.output.strip())

    def read_events(self, lines: Iterable[bytes]) -> None:
        names = {package.folder: package.import_path for package in self._packages}
        for raw in lines:
            folder, *words = raw.decode(errors="replace").rstrip("\n").split("\t")
            account = self._accounts[names.get(folder, "")]
            match words:
                case ["began", test, file]:
                    account.began[test] = file
                case ["ended", test, verdict]:
                    account.ended[test].add(verdict)
                case [_, *_]:
                    account.marks.append(words)

    def run(self) -> Run:
        run = Run(output="".join(self._printed)[-(1 << 20) :])
        not_built = set(_NOT_BUILT.findall(run.output + "".join(self._by_the_tools)))
        for package in self._packages:
            account = self._accounts.get(package.import_path)
            if package.import_path in not_built:
                run.broken |= dict.fromkeys(self._files_with_tests(package), self._build_errors(package))
            elif account and (account.began or account.marks or "skip" not in account.actions[""]):
                self._take(package, account, run)
        for name in sorted(not_built - {package.import_path for package in self._packages}):
            run.notes.append(f"{name} does not build")
        run.started = bool(self._accounts or not_built)
        return run

    def _take(self, package: Package, account: Account, run: Run) -> None:
        files = {file.path: file for file in package.files}
        results = list(_results(files, account))
        has_failure = any(one.status is ResultStatus.FAILED for one in results)
        unreached = [
            Result(id=f"{file.path}::{name}", file=file.path, line=test.line, status=ResultStatus.NOT_RUN)
            for file in package.files
            for name, test in file.tests.items()
            if not file.is_constrained and name not in account.began and self._chosen.search(name)
        ]
        is_over = bool(account.marked("ran"))
        if "fail" in account.actions[""] and not has_failure and (is_over or not account.began):
            run.broken |= dict.fromkeys(self._files_with_tests(package), account.detail("") or "its package failed")
        elif account.marked("left") and not is_over and not account.began:
            why = "TestMain left without running it"
            results += [msgspec.structs.replace(one, status=ResultStatus.SKIPPED, detail=why) for one in unreached]
        elif not is_over and (package.is_sure_to_sign_off or "fail" in account.actions[""] or not account.began):
            results += unreached
        unfinished = sorted({one.file for one in results if one.status is ResultStatus.NOT_RUN})
        has_signed_off = is_over or account.marked("left") or not package.is_sure_to_sign_off
        if not (unfinished or has_signed_off or has_failure):
            unfinished = self._files_with_tests(package)[:1]
        run.cut_short += [file for file in unfinished if file not in run.broken]
        run.results += results
        if heard := account.marked("canary"):
            passed = ["true"] in heard or account.of_the_canary == {"PASS"}
            run.canaries.append(Canary(name="a test", of="runner", passed=passed))
        run.probes += self._probes(package, account, results)

    def _probes(self, package: Package, account: Account, results: list[Result]) -> Iterator[Probe]:
        green = {one.id.partition("::")[2]: one.id for one in results if one.status is ResultStatus.PASSED}
        for test, site, result, culprit, at in (words for words in account.marked("probe") if len(words) == 5):
            own = culprit.removeprefix(f"{self._root.as_posix()}/").removeprefix(f"{package.module}/")
            is_source = own != culprit and not own.endswith("_test.go") and not own.startswith("vendor/")
            file, _, line = site.rpartition(":")
            is_legible = test in green and result in _PROBED and all(map(_LINE.fullmatch, (line, at)))
            if is_legible and (result == "exact" or is_source):
                yield Probe(
                    test=green[test],
                    file=file,
                    line=int(line),
                    result=_PROBED[result],
                    why="also holds with other expected values" * is_source,
                    culprit_file=own,
                    culprit_line=int(at),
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
        """Its own, or else those of what it imports."""
        blocks = re.split(r"(?m)^(?=# )", "".join(line for line in self._by_the_tools if not _FRAMING.match(line)))
        heading = re.compile(rf"# \[?{re.escape(package.import_path)}(?:_test)?[\s\]]")
        lines = "".join(list(filter(heading.match, blocks)) or blocks).splitlines()
        return "\n".join(line for line in lines if not line.startswith("# "))[:_MAX_DETAIL]


def _results(files: dict[str, TestFile], account: Account) -> Iterator[Result]:
    verdicts = {name: _verdict(name, account) for name in account.began}
    for name in dict.fromkeys((*account.began, *account.actions)):
        top = name.partition("/")[0]
        file = files.get(account.began.get(top, ""))
        if file is None or top not in file.tests:
            continue
        verdict = verdicts[top]
        if name != top:
            # Under a passing test nothing failed, whatever was printed.
            possible = account.actions[name] - ({"fail"} if verdict is ResultStatus.PASSED else set())
            verdict = next((own for action, own in _VERDICTS.items() if action in possible), verdict)
        detail = account.detail(name) if verdict is not ResultStatus.PASSED else ""
        yield Result(
            id=f"{file.path}::{name}", file=file.path, line=file.tests[top].line, status=verdict, detail=detail
        )


def _verdict(name: str, account: Account) -> ResultStatus:
    seen = account.ended[name]
    printed = account.actions[name]
    # A panic or a race fails a test only after its cleanup, and an example is judged after it returns.
    if "fail" in seen or ("fail" in printed and ["0"] not in account.marked("ran")):
        return ResultStatus.FAILED
    if not seen:
        return (
            ResultStatus.FAILED if "fail" in account.actions[""] and not account.marked("ran") else ResultStatus.NOT_RUN
        )
    return ResultStatus.SKIPPED if "skip" in seen else ResultStatus.PASSED
