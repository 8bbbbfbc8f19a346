"""`assay verify`: hold the working tree to the terms of its freeze."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.checks.held_out import examine_held_out
from assay.code_gate.checks.inventory import compare, failures, never_ran
from assay.code_gate.checks.strength import UNASKED, StrengthRequest, strength_reports
from assay.code_gate.checks.unseen_skips import skipped_by_the_source
from assay.code_gate.checks.watch import Snapshot, changes_since, run_watched, take_snapshot
from assay.code_gate.config import Check
from assay.code_gate.contents import Contents
from assay.code_gate.copies import own_site
from assay.code_gate.diffs import changed_lines, changed_settings, frozen_diff, sealed_contents
from assay.code_gate.examination import DISTURBED, during_the_run, examine, inventory_report, rigging_reports
from assay.code_gate.pack import Pack
from assay.code_gate.run import WHOLE_SUITE, Job
from assay.code_gate.seal import Difference, Edit, Seal, fingerprints
from assay.code_gate.tasks.task import Task
from assay.code_gate.terms import Terms
from assay.code_gate.verdict import CheckReport, not_run, submission, within_scope
from assay.core.digest import digest_of
from assay.core.evidence import Finding
from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.guard.boundary import Role
from assay.judge.constraints import Scope
from assay.judge.decide import Submission
from assay.project import git
from assay.project.process import Progress
from assay.project.root import Project
from assay.project.tree import survey

PARTIAL = "partial"  # in a case's context: the run stopped at its first failure
_RESTORE = 'to undo it: assay restore    if the test is wrong: assay triage test-data --reason "…"'


class TaskEvidence(Struct, frozen=True):
    submission: Submission
    changes: list[Difference]  # that should not have been made
    seconds: float | None = None  # of a whole run
    failing: tuple[str, ...] | None = None


class WorkingTree(Struct, frozen=True):
    """The working tree at one moment, beside what it is held to."""

    project: Project
    task: Task
    terms: Terms
    sealed: Pack
    now: Snapshot
    contents: Contents

    @property
    def digest(self) -> str:
        """The same for as long as a new verdict would be."""
        standing = (self.task.terms, self.task.is_frozen, self.task.was_meddled_with, self.terms.known_failing)
        return digest_of((sorted(map(ascii, self.contents.digests.items())), fingerprints(self.now.seal), standing))

    def has_changed_since(self, moment: datetime) -> bool:
        stamps = (*self.contents.stamps.values(), *self.now.stamps.values())
        return any(changed > moment.timestamp() * 1e9 for changed, _, _ in stamps)

    def gather(
        self, progress: Progress, more: Sequence[CheckReport] = (), asked: StrengthRequest = UNASKED
    ) -> TaskEvidence:
        terms, project = self.terms, self.project
        found = examine(terms, project, own_site(project), self.now, self.sealed, self.contents, progress)
        findings = compare(terms.inventory, found.run, terms.known_failing)
        accepted = [f"a person accepted the risk of {name}" for name in self.task.accepted]
        inventory = inventory_report(
            terms.suite, found.run, findings, [*accepted, *never_ran(terms.inventory, found.run)]
        )
        beyond = [
            *found.beyond_the_boundary,
            *skipped_by_the_source(terms.inventory, found.run, self.now, found.revised),
        ]
        reports = [
            self._seal_report(found.changes, [*found.disturbances, *found.unexplained], beyond),
            inventory,
            *rigging_reports(terms, self.now, found),
            examine_held_out(terms, project, found.job, found.run),
            *found.dependencies,
            *strength_reports(terms, project, self.now, found, inventory, asked),
            *more,
        ]
        failing = tuple(one.test or one.path for one in findings if one.code in ("failed", "broken"))
        seconds = None if found.run.problem else found.run.seconds
        changes = found.changes if self.task.is_frozen else []
        return TaskEvidence(self._submission(reports, found.contents), changes, seconds, failing)

    def first_failure(self, progress: Progress) -> TaskEvidence | None:
        """Run only what failed last time, and only until one of them fails again."""
        terms, failing = self.terms, frozenset(self.task.failing)
        files = sorted({name.partition("::")[0] for name in failing}.intersection(self.now.tree.files))
        if not files or WHOLE_SUITE in failing or terms.suite.has_plain_parts:
            return None
        job = Job(
            site=own_site(self.project),
            title="running the last failures",
            progress=progress,
            frozen=self.now.frozen_code,
            state=self.project.state,
            only=tuple(files),
            suspects=failing,
        )
        run = run_watched(terms.suite, job, self.now, self.project.state).run
        found = failures(terms.inventory, run, terms.known_failing)
        findings = tuple(one for one in found if {one.test, one.path} & failing)
        if not findings:
            return None
        changes = changes_since(terms, self.now)
        remedy = "change the source until every test runs and passes; assay verify runs them all"
        summary = "a test that failed before fails again, so the rest did not run"
        report = CheckReport(check=Check.INVENTORY, summary=summary, findings=findings, remedy=remedy)
        whole = self._submission([self._seal_report(changes, ()), report], (self.digest,) * 2)
        case = structs.replace(whole.case, context={PARTIAL: "yes"})
        return TaskEvidence(structs.replace(whole, case=case), changes)

    def out_of_time(self, seconds: float) -> TaskEvidence:
        changes = changes_since(self.terms, self.now)
        reports = [self._seal_report(changes, ()), too_slow(seconds, "assay verify")]
        return TaskEvidence(self._submission(reports, (self.digest,) * 2), changes)

    def _submission(self, reports: Sequence[CheckReport], contents: tuple[str, str]) -> Submission:
        given = {"command": self.terms.suite.shown, "against": "the freeze"}
        scope = Scope(self.project.folder, lambda: git.changed_since(self.project.root, self.terms.baseline.commit))
        return within_scope(submission(reports, self.terms.policy, given, contents), scope, self.terms.triggers)

    def _seal_report(
        self, changes: list[Difference], disturbances: Sequence[Difference], beyond: Sequence[Finding] = ()
    ) -> CheckReport:
        terms, is_frozen = self.terms, self.task.is_frozen
        described = [
            *_described(changes, terms.seal, self.sealed, self.now.seal, self.now.pack, "after the freeze"),
            *_described(terms.amendments, terms.first_seal, self.sealed, terms.seal, self.sealed, "while thawed"),
        ]
        findings = [*(finding for finding, _ in described), *during_the_run(disturbances)]
        summary = f"{counted(len(findings), 'change')} to frozen files"
        if not findings:
            summary = f"{counted(len(fingerprints(terms.seal)), 'frozen file')} unchanged"
        if beyond and not findings:
            summary = "the agreed tests changed outside the frozen files"
        findings += beyond
        if self.task.was_meddled_with:
            findings.append(Finding(code="meddled", message="Assay's own state was removed or changed meanwhile"))
        refuses = bool((changes and is_frozen) or disturbances)
        remedy = "assay freeze" if changes else ""
        if refuses:
            remedy = _RESTORE if changes else f"{DISTURBED}; assay restore puts them back"
        return CheckReport(
            check=Check.SEAL,
            summary=summary,
            findings=tuple(findings),
            remedy=remedy,
            on_fail=Outcome.ESCALATE if findings and not refuses else None,
            texts={"diff": "".join(diff for _, diff in described)},
        )


@contextlib.contextmanager
def looking_at(project: Project, task: Task, terms: Terms, sealed: Pack) -> Iterator[WorkingTree]:
    visible = git.visible_files(project.root) if project.repository else None
    with tempfile.TemporaryDirectory(prefix="assay-") as folder, Pack(Path(folder, "contents")) as pack:
        now = take_snapshot(survey(project.root, project.state), terms.limits.boundary(), pack)
        yield WorkingTree(project, task, terms, sealed, now, Contents(now.tree, now.wholly_frozen, visible))


def too_slow(seconds: float, command: str) -> CheckReport:
    why = f"it would outlast the stop hook's time-out of {seconds:.0f} s"
    return not_run(Check.INVENTORY, why, f"run {command}; a person can raise [tests] timeout and run assay init again")


def _described(
    changes: Sequence[Difference], old: Seal, old_pack: Pack, new: Seal, new_pack: Pack, when: str
) -> Iterator[tuple[Finding, str]]:
    for change in changes:
        before, after = sealed_contents(old, old_pack, change.path), sealed_contents(new, new_pack, change.path)
        diff = frozen_diff(change, before, after)
        if change.role is Role.SHARED:
            what, detail = "had its test settings changed", changed_settings(change.path, before, after)
        else:
            what, detail = f"was {change.edit}", changed_lines(diff) if change.edit is Edit.EDITED else ""
        yield Finding(code=change.edit.value, message=f"{what} {when}", path=change.path, detail=detail), diff
