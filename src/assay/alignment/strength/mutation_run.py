"""This module tries the mutants of a change, one after another, for as long as the budget lasts."""

import contextlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from assay.alignment.strength.line_coverage import LineCoverage
from assay.alignment.strength.mutant_copy import BudgetSpentError, MutantCopy, mutant_copy
from assay.alignment.strength.mutants import PYTHON, Mutant, mutants_of, spread
from assay.code_gate.checks.scan import TOOLING
from assay.code_gate.examination import Examination
from assay.code_gate.files.baseline import added_lines
from assay.code_gate.files.languages import MAX_SOURCE, MUTATED
from assay.code_gate.suite.run import ResultStatus, Run

_TITLE = "running the mutants"
_QUICK = 2.0  # seconds. Such a suite runs whole files, which costs little and spares control runs.
_SLOWDOWN = 3
_GRACE = 3.0  # a mutant that takes so many times as long, and these seconds more, hangs


class Survivor(Struct, frozen=True):
    mutant: Mutant
    tests: tuple[str, ...] = ()  # the tests that are known to reach it
    was_run: bool = True


class MutationResult(Struct, kw_only=True):
    budget: float
    mutants: int = 0
    killed: int = 0
    survivors: list[Survivor] = []
    problem: str = ""  # why the tests could not judge any

    @property
    def tried(self) -> int:
        return self.killed + len(self.survivors)


class _Selection(Struct, frozen=True):
    only: tuple[str, ...] | None = None
    suspects: frozenset[str] = frozenset()


def try_mutants(examination: Examination, budget: float) -> MutationResult:
    suite = examination.terms.suite
    deadline = time.monotonic() + budget
    outcome = MutationResult(budget=budget)
    mutants = []
    for mutant in _mutants(examination):
        mutants.append(mutant)
        if time.monotonic() > deadline:
            break
    outcome.mutants = len(mutants)
    if not mutants:
        return outcome
    with (
        contextlib.suppress(BudgetSpentError),
        mutant_copy(suite, examination.project, examination.job, deadline) as copy,
    ):
        paths = tuple(filter(copy.holds, sorted({mutant.path for mutant in mutants})))
        control = copy.run(f"{_TITLE}: none yet", {}, suite.timeout, traced=paths)
        if not _is_as_green(control, examination.run):
            outcome.problem = "with no mutant, the tests do not pass in a copy of the project"
        else:
            _MutantRunner(copy, control, outcome).run(spread(mutant for mutant in mutants if mutant.path in paths))
    return outcome


def _mutants(examination: Examination) -> Iterator[Mutant]:
    added = added_lines(examination.revised)
    frozen = set(examination.job.frozen)
    for file in examination.revised:
        is_product = file.path in examination.run.loaded or not TOOLING.search(file.path)
        if file.path.endswith(MUTATED) and is_product and file.path not in frozen and len(file.after) <= MAX_SOURCE:
            yield from mutants_of(file.path, file.after, added[file.path])


class _MutantRunner:
    def __init__(self, copy: MutantCopy, control: Run, outcome: MutationResult) -> None:
        self._copy = copy
        self._control = control
        self._outcome = outcome
        self._reach = LineCoverage(control)
        self._red_files = {result.file for result in control.results if result.status is ResultStatus.FAILED}
        self._everything = _Selection(None, frozenset(() if self._red_files else self._reach.file_of.values()))
        self._seconds: dict[_Selection, float | None] = {
            self._everything: control.seconds
        }  # None if red with no mutant

    def run(self, mutants: Sequence[Mutant]) -> None:
        outcome = self._outcome
        reach = self._reach
        unseen = {mutant.path for mutant in mutants} - reach.paths
        is_hidden = self._tests_depend_on(unseen)
        runnable: list[Mutant] = []
        unreached: dict[tuple[str, int], Mutant] = {}  # one for each line
        for mutant in mutants:
            if is_hidden if mutant.path in unseen else reach.could_kill(mutant):
                runnable.append(mutant)
            else:
                unreached.setdefault((mutant.path, mutant.line), mutant)
        outcome.mutants -= len(mutants) - len(runnable) - len(unreached)
        try:
            for number, mutant in enumerate(runnable, 1):
                title = f"{_TITLE}: {number} of {len(runnable)}"
                chosen = self._everything if mutant.path in unseen else self._select(reach.could_kill(mutant), title)
                if self._is_noticed(title, {mutant.path: mutant.contents}, chosen):
                    outcome.killed += 1
                else:
                    outcome.survivors.append(Survivor(mutant, tuple(sorted(reach.witnesses(mutant)))))
        finally:
            if outcome.tried or not runnable:  # or these alone would make a score of 0
                outcome.survivors += (Survivor(mutant, was_run=False) for mutant in unreached.values())

    def _tests_depend_on(self, paths: Collection[str]) -> bool:
        """Tells whether the tests depend on files that no trace shows, as they may through a compiler."""
        wrecked = {path: b"raise ImportError\n" if path.endswith(PYTHON) else b"throw Error();\n" for path in paths}
        return bool(paths) and self._is_noticed(f"{_TITLE}: none yet", wrecked, self._everything)

    def _select(self, tests: set[str], title: str) -> _Selection:
        """Selects these tests if they pass without the others, and else the whole suite."""
        file_of = self._reach.file_of
        files = frozenset(file_of[test] for test in tests)
        by_file = self._control.seconds < _QUICK and self._red_files.isdisjoint(files)
        if len(tests) == len(file_of) or (by_file and files == set(file_of.values())):
            return self._everything
        chosen = _Selection(tuple(sorted(files)), files if by_file else frozenset(tests))
        if chosen not in self._seconds:
            run = self._run(title, {}, chosen, self._control.seconds)
            is_green = not _is_worse(run, self._control) and tests <= _passed(run)
            self._seconds[chosen] = run.seconds if is_green else None
        return self._everything if self._seconds[chosen] is None else chosen

    def _is_noticed(self, title: str, files: Mapping[str, bytes], chosen: _Selection) -> bool:
        return _is_worse(self._run(title, files, chosen, self._seconds[chosen] or 0), self._control)

    def _run(self, title: str, files: Mapping[str, bytes], chosen: _Selection, usual: float) -> Run:
        return self._copy.run(title, files, _SLOWDOWN * usual + _GRACE, only=chosen.only, suspects=chosen.suspects)


def _passed(run: Run) -> set[str]:
    return {result.id for result in run.results if result.status is ResultStatus.PASSED}


def _faults(run: Run) -> set[str]:
    failed = (result.id for result in run.results if result.status in (ResultStatus.FAILED, ResultStatus.NOT_RUN))
    return {*failed, *run.broken, *run.cut_short}


def _is_worse(run: Run, before: Run) -> bool:
    return bool(run.problem or _faults(run) - _faults(before))


def _is_as_green(run: Run, before: Run) -> bool:
    """Compares counts, since the id of a test may hold a random value."""
    return not _is_worse(run, before) and run.count(ResultStatus.PASSED) >= before.count(ResultStatus.PASSED)
