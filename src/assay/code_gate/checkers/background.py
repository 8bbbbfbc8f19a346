"""Runs the checkers beside the tests, and again after them if the tests changed what a checker reads."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec import structs

from assay.code_gate.checkers.compare import CheckerComparison, CheckerVerdict
from assay.code_gate.checkers.inputs import Inputs
from assay.code_gate.checkers.plan import PlannedChecker

_AT_ONCE = 4


class StartedCheckers:
    def __init__(self, plan: Sequence[PlannedChecker], pool: ThreadPoolExecutor, cancelled: threading.Event) -> None:
        self.plan = plan
        self._pool = pool
        self._is_cancelled = cancelled.is_set
        self._early = {planned.name: pool.submit(self._judge_early, planned) for planned in plan}

    def verdicts(self) -> list[CheckerVerdict]:
        """Call this once the tests are over. The verdicts are those that the checkers would give now."""
        return list(self._pool.map(self._judge, self.plan))

    def _judge_early(self, planned: PlannedChecker) -> tuple[CheckerVerdict, Inputs] | None:
        try:
            if not _only_reads(planned) or not CheckerComparison(planned, self._is_cancelled).is_affected:
                return None
            return self._judge_watched(structs.replace(planned, versions=planned.versions.anew()))
        except OSError:  # a test removed a file while it was read
            return None

    def _judge(self, planned: PlannedChecker) -> CheckerVerdict:
        if early := self._early[planned.name].result():
            verdict, inputs = early
            # The tests may have left the tool too little time or memory.
            if inputs.are_unchanged() and not (verdict.problem or verdict.crash):
                inputs.keep()
                return verdict
        comparison = CheckerComparison(planned, self._is_cancelled)
        if planned.checker.installed is None or not comparison.is_affected:
            return comparison.judge()
        verdict, inputs = self._judge_watched(planned)
        if inputs.are_unchanged():
            inputs.keep()
        return verdict

    def _judge_watched(self, planned: PlannedChecker) -> tuple[CheckerVerdict, Inputs]:
        inputs = Inputs(planned)
        verdict = CheckerComparison(planned, self._is_cancelled, inputs).judge()
        inputs.finish()
        return verdict, inputs


@contextlib.contextmanager
def start_checkers(plan: Sequence[PlannedChecker]) -> Iterator[StartedCheckers]:
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        yield StartedCheckers(plan, pool, cancelled)
    finally:
        cancelled.set()  # an interrupt reaches only this thread, and no tool may outlive it
        pool.shutdown(cancel_futures=True)


def _only_reads(planned: PlannedChecker) -> bool:
    """Even from a copy, a tool that writes can reach the tests, through the dependencies that the two share."""
    root = planned.versions.head.root
    checker = planned.checker
    invocations = (*planned.invocations, *planned.changed_invocations)
    writes = any(checker.must_write(root / each.folder, each.arguments) for each in invocations)
    return checker.installed is not None and not writes
