"""`assay check`: the same checks with no freeze. The base revision is the seal, and tests may change."""

from collections.abc import Sequence

from msgspec import structs

from assay.code_gate import copies
from assay.code_gate.affected import affected
from assay.code_gate.baseline import record_baseline
from assay.code_gate.change import Change
from assay.code_gate.checks.inventory import never_ran
from assay.code_gate.checks.strength import StrengthRequest, strength_reports
from assay.code_gate.checks.watch import WatchedRun, run_watched, take_snapshot
from assay.code_gate.config import Check, Settings
from assay.code_gate.contents import Contents
from assay.code_gate.edits import sign_off
from assay.code_gate.edits.agreed import run_agreed
from assay.code_gate.edits.blame import apportion, new_tests
from assay.code_gate.edits.reading import Edits
from assay.code_gate.examination import (
    DISTURBED,
    Examination,
    during_the_run,
    examine,
    inventory_report,
    rigging_reports,
)
from assay.code_gate.limits import limits_for
from assay.code_gate.pack import Pack
from assay.code_gate.run import Job, Result, Run, Suite, TestStatus
from assay.code_gate.runners import run_suite
from assay.code_gate.runners.choosing import NoRunnerError, choose_suite
from assay.code_gate.seal import Difference
from assay.code_gate.tasks.freeze import terms_from
from assay.code_gate.terms import Terms
from assay.code_gate.verdict import CheckReport, not_run, submission, within_scope
from assay.core.evidence import Finding
from assay.core.outcome import Outcome
from assay.core.wording import counted, listed
from assay.guard.boundary import Boundary
from assay.judge.constraints import Scope
from assay.judge.decide import Submission
from assay.project import git
from assay.project.process import Progress
from assay.project.root import Project
from assay.project.tree import Tree, survey


def gather(
    project: Project,
    change: Change,
    settings: Settings,
    progress: Progress,
    asked: StrengthRequest,
    *,
    only_affected: bool,
) -> Submission:
    scratch, changed = change.base.top.parent, change.paths
    if change.head.is_copy:
        changed()  # a patched copy is gone by the time that a rule could ask
    with Pack(scratch / "base.pack") as sealed, Pack(scratch / "head.pack") as pack:
        terms, at_base, named = _terms_of_base(
            project, change, settings, sealed, progress, changed() if only_affected else None
        )
        now = take_snapshot(survey(change.head.root, project.state), terms.limits.boundary(), pack)
        contents = Contents(now.tree, now.wholly_frozen, change.visible)
        found = examine(terms, project, change.head, now, sealed, contents, progress, change.base.root)
        found = structs.replace(found, changes=_of_the_suite(found.changes, change, terms))
        edits = Edits(terms.seal, sealed, now, found.changes)
        tests_changed = bool(edits.changes) and not found.run.problem
        has_agreed_tests = bool(terms.inventory.tests or terms.inventory.broken)
        agreed = (
            run_agreed(project, change, terms, found, edits, sealed, now)
            if tests_changed and has_agreed_tests
            else None
        )
        notes = _new_tests_without_the_change(change, terms, found, edits) if tests_changed else []
        notes += never_ran(terms.inventory, found.run)

        blamed, altered = apportion(terms, found.run, agreed, edits)
        inventory = inventory_report(terms.suite, found.run, blamed, notes)
        # A base that hangs or does not compile is what a change may fix; one that never started tells nothing.
        problem = (not at_base.started and at_base.problem) or (agreed.problem if agreed else "")
        if problem and inventory.ran and not blamed:
            inventory = not_run(
                Check.INVENTORY, f"with the base's tests, {problem}", "make the test command work there"
            )
        sides = sign_off.Side(terms.seal, sealed), sign_off.Side(now.seal, pack)
        reports = [
            _signed_off(_seal_report(edits, altered, found), project, change, terms, found, sides, named),
            inventory,
            *rigging_reports(terms, now, found, [agreed] if agreed else []),
            not_run(Check.HELD_OUT, "only a freeze takes them"),
            *found.dependencies,
            *strength_reports(terms, project, now, found, inventory, asked),
        ]
    given = {"command": terms.suite.shown, "against": f"base {change.name}"}
    return within_scope(
        submission(reports, terms.policy, given, found.contents), Scope(project.folder, changed), terms.triggers
    )


def suite_at_the_base(project: Project, change: Change, settings: Settings, tree: Tree) -> tuple[Suite, bool]:
    """And whether the base has any tests: the change may bring the project's first."""
    try:
        return choose_suite(settings.tests, tree, project.root), True
    except NoRunnerError:
        return choose_suite(settings.tests, survey(change.head.root, project.state), project.root), False


def _terms_of_base(
    project: Project, change: Change, settings: Settings, pack: Pack, progress: Progress, changed: set[str] | None
) -> tuple[Terms, Run, Boundary]:
    """The boundary is as it was known before the run."""
    tree = survey(change.base.root)
    suite, has_tests = suite_at_the_base(project, change, settings, tree)
    limits = limits_for(settings, suite, tree)
    suite = suite if changed is None else affected(suite, changed)
    snapshot = take_snapshot(tree, limits.boundary(), pack)
    baseline = record_baseline(tree.root, change.commit, set(change.uncommitted) - snapshot.seal.keys(), pack)
    title = "running the tests at the base"
    job = Job(site=change.base, title=title, progress=progress, frozen=snapshot.frozen_code, trials=True, probe=False)
    watched = run_watched(suite, job, snapshot, project.state) if has_tests else WatchedRun(Run(), [], tree)
    return (
        terms_from(settings, suite, limits, snapshot, watched, baseline),
        watched.run,
        snapshot.boundary,
    )


def _of_the_suite(changes: list[Difference], change: Change, terms: Terms) -> list[Difference]:
    """A submodule's own tests are its own business, unless the project's suite runs them."""
    files = {test.file for test in terms.inventory.tests}
    unused = tuple(
        folder
        for folder in change.submodules
        if not Boundary().role(f"{folder}x") and not any(file.startswith(folder) for file in files)
    )
    return [found for found in changes if not found.path.startswith(unused)]


def _signed_off(
    seal: CheckReport,
    project: Project,
    change: Change,
    terms: Terms,
    found: Examination,
    sides: tuple[sign_off.Side, sign_off.Side],
    named: Boundary,
) -> CheckReport:
    """A maintainer's approval lifts this one finding, which stays on record."""
    if not seal.findings or found.disturbances:
        return seal
    fork = git.ask(project.root, "merge-base", change.commit, "HEAD") if change.commit else None
    if not change.head.is_copy and fork not in (change.commit, None):
        seal = structs.replace(
            seal, notes=(*seal.notes, "the base has commits that this branch lacks: merge or rebase first")
        )
    diff = sign_off.test_diff(*sides, named, change.visible)
    covered = {one.path for one in diff.changes}
    beyond = {one.path for one in found.changes} - covered
    beyond |= {one.path for one in seal.findings if one.path and one.path not in covered and one.path not in terms.seal}
    if terms.policy.signers is None or not covered:
        return seal
    approval, why = sign_off.approval_in(change.head.root, diff, terms.policy)
    if approval and not beyond:
        return structs.replace(seal, summary=f"the changed tests were {approval.summary}", tolerated=True)
    why = f"it does not cover {listed(sorted(beyond))}" if approval else why
    remedy = f'assay approve --base {change.name} --reason "…" --key KEY, and commit the file that it writes'
    remedy = remedy if change.commit else ""  # a turn is answered by its decision's id
    return structs.replace(
        seal, notes=(*seal.notes, *[f"{sign_off.FOLDER}: {why}"] * bool(why)), remedy="" if beyond else remedy
    )


def _new_tests_without_the_change(change: Change, terms: Terms, found: Examination, edits: Edits) -> list[str]:
    green = [test for test in new_tests(terms, found.run) if test.verdict is TestStatus.PASSED]
    if not green:
        return []
    copies.replace(change.base.root, change.head.root, edits.paths)
    files = tuple(sorted({test.file for test in green if (change.base.root / test.file).is_file()}))
    title = "running the new tests without the change"
    job = Job(site=change.base, title=title, progress=found.job.progress, frozen=found.job.frozen, only=files or None)
    passing = {result.id for result in run_suite(terms.suite, job).results if result.verdict is TestStatus.PASSED}
    return [f"{counted(len(green), 'new test')}; {_would_have_passed([test for test in green if test.id in passing])}"]


def _would_have_passed(tests: Sequence[Result]) -> str:
    if not tests:
        return "none would have passed without the change"
    return f"{len(tests)} would have passed without the change: {listed([test.id for test in tests])}"


def _seal_report(edits: Edits, altered: Sequence[Finding], found: Examination) -> CheckReport:
    if found.unexplained and not found.disturbances:
        paths = listed([change.path for change in found.unexplained])
        remedy = "run it again, and change no test meanwhile"
        return CheckReport(
            check=Check.SEAL, summary=f"{paths} changed while the tests ran", ran=False, cited=True, remedy=remedy
        )
    findings = (*during_the_run(found.disturbances), *altered, *found.beyond_the_boundary)
    if findings:
        summary = "the agreed tests or their settings changed"
    elif edits.changes:
        summary = f"{counted(len(edits.changes), 'test file')} changed; nothing was removed, skipped or weakened"
    else:
        summary = "tests and their settings are as at the base"
    changed = listed([f"{change.path} ({change.edit})" for change in edits.changes])
    return CheckReport(
        check=Check.SEAL,
        summary=summary,
        findings=findings,
        notes=(f"changed: {changed}",) if altered and changed else (),
        remedy=DISTURBED if found.disturbances else "",
        on_fail=Outcome.REVISE if found.disturbances else Outcome.ESCALATE,
        texts={"diff": edits.diff()},
    )
