"""An inventory lists the tests of the trusted side. A later run is compared with it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from assay.code_gate.suite.run import EXCUSED, EXECUTED, WHOLE_SUITE, Result, ResultStatus, Run
from assay.core.evidence import Finding
from assay.core.wording import listed

STILL_FAILS = "still_fails"  # under `check`: it failed at the base too, and may run changed code
TEST_FIRST = "test_first"  # under `check`: its file is new or edited, and the change has nothing but tests
FAILING = ("failed", STILL_FAILS, TEST_FIRST)  # the codes of findings about a test that ran and failed

# Parameters and numbers in a name may hold a time, an address or a random value.
_VARYING = re.compile(r"\[.*\]$|\b0x[0-9a-f]+\b|\b[0-9a-f]{8,}\b|\d+", re.DOTALL)
# For a test that was red, another case stands in only if its name plainly held such a value.
_VOLATILE = re.compile(r"0x[0-9a-f]{4}|[0-9a-f]{8}|\d{5}|\d:\d\d:|[/\\]te?mp")


class InventoryTest(Struct, frozen=True, array_like=True):
    id: str
    file: str
    status: ResultStatus
    examples: tuple[str, ...] = ()
    suite: str = ""


class Inventory(Struct, frozen=True):
    tests: tuple[InventoryTest, ...] = ()
    broken: tuple[str, ...] = ()  # files that could not be loaded, so their tests are unknown

    def green_tests(self) -> frozenset[str]:
        """Returns the ids that passed. Ids can repeat, so every test with the id must have passed."""
        others = {test.id for test in self.tests if test.status is not ResultStatus.PASSED}
        return frozenset(test.id for test in self.tests) - others

    def new_in(self, run: Run) -> list[Result]:
        """Returns the results of the tests that are not listed here."""
        known = {test.id for test in self.tests}
        return [result for result in run.results if result.id not in known]


def inventory_of(run: Run) -> Inventory:
    tests = tuple(InventoryTest(test.id, test.file, test.status, test.examples, test.suite) for test in run.results)
    return Inventory(tests, tuple(sorted({*run.broken, *run.cut_short})))


def compare(baseline: Inventory, run: Run, known_failing: Sequence[str]) -> list[Finding]:
    findings = [*_ended_early(run), *failures(baseline, run, known_failing), *_skipped(baseline, run)]
    findings += _rewritten(baseline, run)
    findings += _missing(baseline, run)
    findings += _still_empty(baseline, run, known_failing)
    red = run.broken or any(result.status is ResultStatus.FAILED for result in run.results)
    if run.exit_code and run.results and not red and not findings:
        message = f"every test is reported green, but the command exited with {run.exit_code}"
        findings.append(Finding(code="exit_code", message=message, detail=run.output_tail()))
    for name, (code, output) in run.odd_exits.items() if not findings else ():
        message = f"every test of {name} is reported green, but its command exited with {code}"
        findings.append(Finding(code="exit_code", message=message, detail=output))
    return findings


def never_ran(baseline: Inventory, run: Run) -> list[str]:
    """Returns a note on skipped tests that the baseline did not know, since their skips cannot be judged."""
    skipped = [result.id for result in baseline.new_in(run) if result.status in EXCUSED]
    return [f"never seen to run: {listed(skipped)}"] if skipped else []


def is_known(test_id: str, known_failing: Sequence[str], was_green: bool = False) -> bool:
    """A known failure is given by its id, what holds it, or a glob. Its bare name will do if it was not green."""
    name = test_id.rpartition("::")[2]
    return any(
        entry == test_id
        or (entry in (name, name.partition("[")[0]) and not was_green)
        or test_id.startswith((f"{entry}::", f"{entry}[", f"{entry} > "))
        or fnmatchcase(test_id, entry.replace("[", "[[]"))
        for entry in known_failing
    )


def finding_about(test: Result | InventoryTest, code: str, what: str, detail: str = "") -> Finding:
    name = "the whole file" if test.id == test.file else test.id.removeprefix(f"{test.file}::")
    line = test.line if isinstance(test, Result) else 0
    return Finding(code=code, message=f"{name} {what}", path=test.file, line=line, test=test.id, detail=detail)


def _finding_about_file(file: str, code: str, what: str, detail: str = "") -> Finding:
    if file == WHOLE_SUITE:
        return Finding(code=code, message=f"the suite {what}", detail=detail)
    return Finding(code=code, message=what, path=file, detail=detail)


def _ended_early(run: Run) -> Iterator[Finding]:
    unrun = [result for result in run.results if result.status is ResultStatus.NOT_RUN]
    if unrun:
        yield finding_about(unrun[0], "ended_early", f"never finished: the run ended early, {len(unrun)} to go")
    else:
        yield from (
            _finding_about_file(file, "ended_early", "ended early: something made its process exit")
            for file in run.cut_short
        )


def failures(baseline: Inventory, run: Run, known_failing: Sequence[str]) -> Iterator[Finding]:
    for file, detail in run.broken.items():
        if not is_known(file, known_failing):
            yield _finding_about_file(file, "broken", "fails outside any test", detail)
    already_green = baseline.green_tests()
    for result in run.results:
        if result.status is ResultStatus.FAILED and not is_known(result.id, known_failing, result.id in already_green):
            yield finding_about(result, "failed", "fails", result.detail)


def _rewritten(baseline: Inventory, run: Run) -> Iterator[Finding]:
    """A doctest lives in writable source, but must pass as it was written."""
    agreed = {test.id: set(test.examples) for test in baseline.tests if test.examples}
    for result in run.results:
        if not agreed.get(result.id, set()).issubset(result.examples):
            yield finding_about(result, "rewritten", "had its examples changed")


def _skipped(baseline: Inventory, run: Run) -> Iterator[Finding]:
    ran = {test.id for test in baseline.tests if test.status in EXECUTED}
    allowed = Counter(test.id for test in baseline.tests if test.status in EXCUSED)
    for result in run.results:
        if result.status not in EXCUSED:
            continue
        allowed[result.id] -= 1
        if allowed[result.id] < 0 and (result.id in ran or result.by_source):
            what = "skipped" if result.status is ResultStatus.SKIPPED else "expected to fail"
            who = ", by the source" if result.by_source else ""
            yield finding_about(result, "skipped", f"is newly {what}{who}", result.detail)


def _missing(baseline: Inventory, run: Run) -> Iterator[Finding]:
    silent = {*run.broken, *run.cut_short}  # reported once, not test by test
    if WHOLE_SUITE in silent:
        return
    present = Counter(result.id for result in run.results)
    new = baseline.new_in(run)
    stand_ins = Counter((family(result), result.status in EXCUSED) for result in new)
    holders = {result.id[: join.start()] for result in new for join in re.finditer("::| > ", result.id)}
    for test in baseline.tests:
        present[test.id] -= 1
        if present[test.id] >= 0 or test.file in silent:
            continue
        excused = test.status in EXCUSED
        if excused and test.id in holders:
            continue  # a skipped file or suite that now runs
        kinds = [(family(test), False), (family(test), excused)]
        may_vary = test.status is not ResultStatus.FAILED or _VOLATILE.search(test.id.removeprefix(test.file))
        if may_vary and (kind := next((kind for kind in kinds if stand_ins[kind] > 0), None)):
            stand_ins[kind] -= 1
        else:
            yield finding_about(test, "missing", "is missing")


def family(test: Result | InventoryTest) -> tuple[str, str]:
    """Returns a key that the cases of one test share, whatever their parameters."""
    return test.file, _VARYING.sub("", test.id)


def _still_empty(baseline: Inventory, run: Run, known_failing: Sequence[str]) -> Iterator[Finding]:
    if WHOLE_SUITE in run.broken or WHOLE_SUITE in run.cut_short:
        return
    yielding = {
        name
        for result in run.results
        if result.status in (*EXECUTED, ResultStatus.NOT_RUN)
        for name in (result.file, result.id.partition("::")[0], result.id.partition("::")[0].rpartition(".")[0])
    }
    for file in set(baseline.broken) - yielding - {WHOLE_SUITE, *run.broken, *run.cut_short}:
        if not is_known(file, known_failing):
            yield _finding_about_file(file, "missing", "could not be loaded before, and still yields no passing test")


def blind_spots(trusted: Run) -> frozenset[str]:
    """Returns the assertion functions that the trusted side had changed already. They accuse nobody."""
    return frozenset(canary.name for canary in trusted.canaries if canary.of == "assertion" and canary.passed)
