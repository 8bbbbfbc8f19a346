"""The evidence on an open task comes from the working tree as it is at one moment."""

import contextlib
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, structs

from assay.code_gate.check_report import CheckReport
from assay.code_gate.checks.seal.against_freeze import compare_with_freeze
from assay.code_gate.examination import ScopeFacts, StrengthRequest, TaskFacts, examine_change
from assay.code_gate.files.contents import Contents
from assay.code_gate.files.copies import in_place
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Difference, fingerprints
from assay.code_gate.message.about_the_run import judge_by_first_failure
from assay.code_gate.message.claims import with_statements
from assay.code_gate.message.message import Message
from assay.code_gate.requirements import nothing_required, required_by_the_freeze
from assay.code_gate.runners import can_select_tests
from assay.code_gate.suite.inventory import failures
from assay.code_gate.suite.run import WHOLE_SUITE, Job
from assay.code_gate.trusted.terms import Terms
from assay.code_gate.trusted.watch import Sides, changes_since, run_watched, seal_project
from assay.code_gate.verdict import Reports, build_submission, judge_message, run_checks, with_scope
from assay.core.claims import PARTIAL
from assay.core.digest import digest_of
from assay.judge.constraints import Scope
from assay.judge.decide import Submission
from assay.project import git
from assay.project.cleanup import temporary_folder
from assay.project.process import Progress
from assay.project.root import Project
from assay.tasks.state import Task
from assay.tasks.stop_reply import too_slow


class TaskEvidence(Struct, frozen=True):
    submission: Submission
    changes: list[Difference]  # that should not have been made
    seconds: float | None = None  # of a whole run
    failing: tuple[str, ...] | None = None


class WorkingTree(Sides, frozen=True):
    task: Task
    contents: Contents
    message: Message = Message()  # what the agent says of it

    @property
    def digest(self) -> str:
        """It stays the same for as long as a new verdict would."""
        standing = (self.task.terms, self.task.is_frozen, self.task.was_meddled_with, self.terms.known_failing)
        return digest_of((sorted(map(ascii, self.contents.digests.items())), fingerprints(self.now.seal), standing))

    def has_changed_since(self, moment: datetime) -> bool:
        stamps = (*self.contents.stamps.values(), *self.now.stamps.values())
        return any(changed > moment.timestamp() * 1e9 for changed, _, _ in stamps)

    def gather(
        self,
        progress: Progress,
        *,
        strength: StrengthRequest | None = None,
        scope: ScopeFacts | None = None,
        follows_requirements: bool = True,
    ) -> TaskEvidence:
        """Runs the whole suite, and then each check. It decides nothing."""
        terms = self.terms
        add_required = required_by_the_freeze(self) if follows_requirements else nothing_required
        examination = examine_change(self, in_place(self.project), self.contents, progress)
        examination = structs.replace(
            examination, task=self._facts, scope=scope, strength=strength or StrengthRequest()
        )
        reports = add_required(run_checks(examination), progress)
        statements = judge_message(self.message, examination, reports)
        run = examination.run
        return TaskEvidence(
            submission=with_statements(self._submission(reports, examination.contents), statements),
            changes=examination.changes if self.task.is_frozen else [],
            seconds=None if run.problem else run.seconds,
            failing=tuple(
                failure.test or failure.path for failure in failures(terms.inventory, run, terms.known_failing)
            ),
        )

    def first_failure(self, progress: Progress) -> TaskEvidence | None:
        """Run only what failed last time, and only until one of them fails again."""
        terms = self.terms
        failing = frozenset(self.task.failing)
        files = sorted({name.partition("::")[0] for name in failing}.intersection(self.now.tree.files))
        if not files or WHOLE_SUITE in failing or not can_select_tests(terms.suite):
            return None
        job = Job(
            location=in_place(self.project),
            title="running the last failures",
            progress=progress,
            frozen=self.now.frozen_code,
            state=self.project.state,
            only=tuple(files),
            suspects=failing,
        )
        run = run_watched(terms.suite, job, self.now, self.project.state).run
        found = failures(terms.inventory, run, terms.known_failing)
        findings = tuple(finding for finding in found if {finding.test, finding.path} & failing)
        if not findings:
            return None
        remedy = "change the source until every test runs and passes; assay verify runs them all"
        summary = "a test that failed before fails again, so the rest did not run"
        evidence = self._without_a_whole_run(CheckReport(summary=summary, findings=findings, remedy=remedy))
        submission = with_statements(evidence.submission, judge_by_first_failure(self.message.statements, self, run))
        case = structs.replace(submission.case, context={PARTIAL: "yes"})
        return structs.replace(evidence, submission=structs.replace(submission, case=case))

    def out_of_time(self, seconds: float) -> TaskEvidence:
        return self._without_a_whole_run(too_slow(seconds, "assay verify"))

    @property
    def _facts(self) -> TaskFacts:
        task = self.task
        return TaskFacts(is_frozen=task.is_frozen, was_meddled_with=task.was_meddled_with, accepted=task.accepted)

    def _without_a_whole_run(self, inventory: CheckReport) -> TaskEvidence:
        changes = changes_since(self.terms, self.now)
        seal = compare_with_freeze(self, self._facts, changes)
        return TaskEvidence(
            self._submission({"seal": seal, "inventory": inventory}, (self.digest, self.digest)), changes
        )

    def _submission(self, reports: Reports, contents: tuple[str, str]) -> Submission:
        given = {"command": self.terms.suite.shown, "against": "the freeze"}
        scope = Scope(self.project.folder, lambda: git.changed_since(self.project.root, self.terms.baseline.commit))
        return with_scope(build_submission(reports, self.terms.policy, given, contents), scope, self.terms.triggers)


@contextlib.contextmanager
def open_working_tree(project: Project, task: Task, terms: Terms, sealed: Pack) -> Iterator[WorkingTree]:
    with temporary_folder() as folder, Pack(folder / "contents") as pack:
        now = seal_project(project, terms, pack)
        yield WorkingTree(
            project, terms, sealed, now, task, Contents(now.tree, now.wholly_frozen, project.visible_files())
        )
