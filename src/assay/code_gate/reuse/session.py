"""The runs of one check. Each leaves out the tests whose known results still stand."""

import time
from collections.abc import Collection, Sequence

from msgspec import Struct, structs

from assay.code_gate.files.copies import RunLocation
from assay.code_gate.reuse.files import Digests, digests_of
from assay.code_gate.reuse.known_run import KnownRun, KnownRuns
from assay.code_gate.reuse.merging import with_standing_results
from assay.code_gate.reuse.recording import has_a_plain_exit, is_whole, output_of, record
from assay.code_gate.reuse.selection import Selection, all_but, select
from assay.code_gate.reuse.store import Store
from assay.code_gate.runners.execute import run_member
from assay.code_gate.suite.reach import Reached
from assay.code_gate.suite.run import BYTECODE, Job, ResultStatus, Run, Suite
from assay.project.redaction import hide_secrets
from assay.project.root import Project
from assay.project.tree import differing, survey


class StaleResultsError(Exception):
    """A known result of the base did not come again. The check must start afresh, and run every test."""


class _Base(Struct):
    suite: Suite
    job: Job
    known: KnownRun
    is_new: bool  # the store does not have it yet
    is_from_the_store: bool  # some of its results are
    files_of_the_change: Digests = {}
    can_stand: bool = False  # the run of the change reached no further than was foreseen
    doubted: set[str] = set()  # tests that must be seen at the base again


class Reuse:
    """Its methods that take a suite and a job run one member of a suite, as `run_member` does."""

    def __init__(self, project: Project, store: Store, *, selects: bool, shares_since: float | None = None) -> None:
        self._project = project
        self._store = store
        self._selects = selects  # the change's own run may leave tests out too
        self._shares_since = shares_since
        # These go by the member's name.
        self._base: dict[str, _Base] = {}
        self._change: dict[str, KnownRun] = {}

    @property
    def scratch(self) -> frozenset[str]:
        """Returns the frozen files that the base's tests are known to write."""
        return frozenset(path for base in self._base.values() for path in base.known.scratch)

    def run_base(self, suite: Suite, job: Job) -> Run:
        files = self._files(job.location)
        return self._run_base(suite, job, files, self._known_runs(suite).nearest(files))

    def learn_base(self, suite: Suite, job: Job) -> Run:
        """Runs every test, whatever is known."""
        return self._run_base(suite, job, self._files(job.location), None)

    def _run_base(self, suite: Suite, job: Job, files: Digests, earlier: KnownRun | None) -> Run:
        is_known = earlier is not None and earlier.files == files
        selection = (
            select(earlier, files, suite, job) if earlier and not is_known else Selection(needs_a_run=not is_known)
        )
        run, known = self._run(suite, job, files, earlier, selection)
        if known:
            self._base[suite.name] = _Base(suite, job, known, is_new=not is_known, is_from_the_store=bool(run.standing))
        return run

    def run_change(self, suite: Suite, job: Job) -> Run:
        self._change.pop(suite.name, None)
        if (base := self._base.get(suite.name)) is None:
            return self.run_plainly(suite, job)
        files = base.files_of_the_change = self._files(job.location)
        changed = differing(base.known.files, files)
        selection = select(base.known, files, suite, job)
        if not changed and base.known.run.exit_code:  # something beyond the files may have been mended
            selection = structs.replace(selection, needs_a_run=True)
        elif not changed and self._shares_since and base.known.learnt_at > self._shares_since:
            selection = Selection(needs_a_run=False)
        if self._selects:
            run, known = self._run(suite, job, files, base.known, selection)
            base.can_stand = bool(run.standing)
        else:
            run, known = self._run(suite, structs.replace(job, unreached=selection.unreached), files, None, Selection())
            run.unreached = list(selection.unreached)
            chosen = [entry for entry in run.reached if (entry.test or entry.file) not in selection.unreached]
            base.can_stand = not selection.why_all and not _surprise_in(chosen, base.known, selection)
        if known:
            self._change[suite.name] = known
        if base.is_from_the_store or run.standing:
            base.doubted = _tests_that_turned(base.known, run, selection, changed)
            if base.doubted:  # they may need what these leave
                base.doubted |= {entry.test for entry in base.known.run.reached if entry.leaves} & selection.reached
        return run

    def run_base_tests(self, suite: Suite, job: Job) -> Run:
        """The job's location has the change's source, with the base's tests."""
        base = self._base.get(suite.name)
        if base is None or not base.can_stand:
            return self.run_plainly(suite, job)
        earlier = base.known.run
        files = self._files(job.location)
        selection = select(base.known, files, suite, job)
        if selection.why_all:
            return self.run_plainly(suite, job)
        if not selection.needs_a_run:
            return structs.replace(earlier, results=list(earlier.results), broken=dict(earlier.broken))
        # An edited file is loaded even if none of its tests is reached, as its old imports may no longer work.
        edited = {job.location.top / path for path in differing(files, base.files_of_the_change)}
        idle = {
            file for file in job.only or () if file in selection.unreached and job.location.root / file not in edited
        }
        only = job.only and (tuple(file for file in job.only if file not in idle) or job.only[:1])
        job = structs.replace(job, only=only, unreached=selection.unreached, skips_unreached=True)
        run = self.run_plainly(suite, job)
        if run.unreached is not None:
            run.unreached += idle
        return with_standing_results(run, earlier, selection.unreached)

    def run_plainly(self, suite: Suite, job: Job) -> Run:
        """A run in a copy gets the compiled modules too."""
        return run_member(
            suite, structs.replace(job, bytecode=self._project.state / BYTECODE if self._store.is_on else None)
        )

    def confirm_base(self) -> None:
        """A failure is judged by what the test does at the base, so that must not rest on a stored result.

        A test that needs another to run first fails here too, as it may have on the change.
        """
        for base in (base for base in self._base.values() if base.doubted):
            earlier = base.known.run
            job = structs.replace(
                base.job,
                title="running the failing tests at the base",
                check_rigging=False,
                unreached=all_but(earlier.results, base.doubted),
                skips_unreached=True,
            )
            run = self.run_plainly(base.suite, job)
            if _outcomes(run, base.doubted) != _outcomes(earlier, base.doubted):
                self._known_runs(base.suite).forget()
                raise StaleResultsError

    def keep_base(self, scratch: Collection[str]) -> None:
        for base in self._base.values():
            base.known = structs.replace(base.known, scratch=base.known.scratch.union(scratch))
            self._known_runs(base.suite).keep(base.known, is_new=base.is_new)

    def keep_change(self, scratch: Collection[str]) -> None:
        """Call it once the run is found honest. The change may then be the next base."""
        for name, known in self._change.items():
            self._known_runs(self._base[name].suite).keep(structs.replace(known, scratch=self.scratch.union(scratch)))

    def _run(
        self, suite: Suite, job: Job, files: Digests, earlier: KnownRun | None, selection: Selection
    ) -> tuple[Run, KnownRun | None]:
        if earlier and not selection.needs_a_run:
            run = earlier.run
            run = structs.replace(run, results=list(run.results), notes=[], standing=len(run.results))
            return run, structs.replace(earlier, files=files)
        began = time.time_ns()
        job = structs.replace(job, learns_reach=self._store.is_on or self._selects)
        why_all = selection.why_all
        if earlier and selection.unreached:
            run = self.run_plainly(suite, structs.replace(job, unreached=selection.unreached, skips_unreached=True))
            why_all = "" if has_a_plain_exit(run) else "the command failed, although no test did"
            if run.problem or not (why_all := why_all or _surprise_in(run.reached, earlier, selection)):
                run = with_standing_results(run, earlier.run, selection.unreached)
                return run, self._known(run, job, files, began, earlier)
        run = self.run_plainly(suite, job)
        run.notes += [f"every test ran, because {why_all}"] if why_all else []
        return run, self._known(run, job, files, began, None)

    def _known(self, run: Run, job: Job, files: Digests, began: int, earlier: KnownRun | None) -> KnownRun | None:
        if not (job.learns_reach and is_whole(run)):
            return None
        usual = {path for base in self._base.values() for path in base.known.output}
        output = output_of(job, files, self._files(job.location), usual)
        return None if output is None else record(run, job, files, output, began, earlier)

    def _files(self, location: RunLocation) -> Digests:
        return digests_of(survey(location.top, self._project.state), None if location.is_copy else self._store)

    def _known_runs(self, suite: Suite) -> KnownRuns:
        return KnownRuns(self._store, str(self._project.root), suite)


def _surprise_in(reached: Sequence[Reached], earlier: KnownRun, selection: Selection) -> str:
    """Returns why the tests that were left out cannot stand after all."""
    unknown = [entry.unknown for entry in reached if entry.unknown and not (entry.test or entry.file)]
    if unknown:
        return f"the suite {unknown[0]}"
    if not earlier.is_current():
        return "an installed package changed"
    return selection.surprise_in(reached)


def _tests_that_turned(base: KnownRun, run: Run, selection: Selection, changed: Collection[str]) -> set[str]:
    """Returns the base's tests that did not pass now, and for which that could be the change's doing."""
    now = {test.id: test for test in run.results}
    turned = set()
    for before in base.run.results:
        after = now.get(before.id)
        if after is None:
            has_turned = not any(path.endswith(before.file) for path in changed)
        elif after.status is before.status is ResultStatus.FAILED:
            is_reached = bool(selection.why_all) or before.id in selection.reached
            has_turned = is_reached or hide_secrets(after.detail) != before.detail
        else:
            has_turned = after.status not in (before.status, ResultStatus.PASSED)
        turned.update([before.id] if has_turned else [])
    return turned


def _outcomes(run: Run, tests: Collection[str]) -> list[tuple[str, str]]:
    return sorted((test.id, test.status) for test in run.results if test.id in tests)
