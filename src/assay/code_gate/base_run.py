"""`check` runs the base revision to learn its terms, and compares the change's tests with the base's."""

import contextlib
from pathlib import Path

from msgspec import structs

from assay.code_gate.change import Change
from assay.code_gate.config import Settings
from assay.code_gate.early_exit import exited_early
from assay.code_gate.edits.base_tests import run_base_tests
from assay.code_gate.edits.blame import assign_blame
from assay.code_gate.edits.compare import Edits
from assay.code_gate.edits.dead_code import DeadCode
from assay.code_gate.edits.privacy import read_project
from assay.code_gate.edits.source_changes import SourceChanges
from assay.code_gate.edits.unknown_runner import uncompared_edits, uncompared_tests
from assay.code_gate.examination import BaseComparison, Examination
from assay.code_gate.files.baseline import record_baseline
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Difference
from assay.code_gate.reuse.session import Reuse
from assay.code_gate.runners import RUNNERS, judged_by_exit_code
from assay.code_gate.runners.choose import NoRunnerError, choose_suite
from assay.code_gate.runners.command import without_a_wrong_guess
from assay.code_gate.suite.run import WHOLE_SUITE, Run, Suite
from assay.code_gate.trusted.affected import affected_suite
from assay.code_gate.trusted.boundary_rules import boundary_rules_for
from assay.code_gate.trusted.terms import Terms
from assay.code_gate.trusted.watch import WatchedRun, build_terms, run_baseline, seal_files
from assay.guard.boundary import Boundary
from assay.project.process import Progress
from assay.project.root import Project
from assay.project.tree import Tree, survey


def suite_at_the_base(project: Project, change: Change, settings: Settings, tree: Tree) -> tuple[Suite, bool]:
    """Returns the suite, and whether the base has any tests. The change may bring the project's first."""
    try:
        suite = choose_suite(settings.tests, tree, project.root)
    except NoRunnerError:
        return choose_suite(settings.tests, survey(change.head.root, project.state), project.root), False
    if _is_uninstalled(suite, change.base.root, project, change):  # the base's tests can never run here again
        with contextlib.suppress(NoRunnerError):
            successor = choose_suite(settings.tests, survey(change.head.root, project.state), project.root)
            if not _is_uninstalled(successor, change.head.root, project, change):
                return successor, False
    return suite, True


def _is_uninstalled(suite: Suite, its_root: Path, project: Project, change: Change) -> bool:
    roots = (its_root, change.head.root, project.root)
    return any(RUNNERS[part.runner].is_uninstalled(*(root / part.cwd for root in roots)) for part in suite.members)


def run_base(
    project: Project,
    change: Change,
    settings: Settings,
    pack: Pack,
    progress: Progress,
    changed: set[str] | None,
    reuse: Reuse,
) -> tuple[Terms, Run, Boundary]:
    """Returns the terms, the run behind them, and the boundary as it was known before that run."""
    tree = survey(change.base.root)
    suite, has_tests = suite_at_the_base(project, change, settings, tree)
    rules = boundary_rules_for(settings, suite, tree)
    suite = suite if changed is None else affected_suite(suite, changed)
    trusted = seal_files(tree, rules.boundary(), pack)
    baseline = record_baseline(tree.root, change.commit, set(change.uncommitted) - trusted.wholly_frozen, pack)
    title = "running the tests at the base"
    if has_tests:
        watched = run_baseline(project, suite, change.base, trusted, title, progress, reuse.run_base)
        suite, run = without_a_wrong_guess(suite, watched.run)
        watched = structs.replace(watched, run=run)
        if exited_early(watched.run):  # as at a lint step; its tests are then as unknown as those that do not load
            watched.run.broken.setdefault(WHOLE_SUITE, watched.run.problem)
    else:
        watched = WatchedRun(Run(), [], tree)
    terms = build_terms(settings, suite, rules, trusted, watched, baseline)
    reuse.keep_base(terms.scratch)
    return structs.replace(terms, scratch=terms.scratch | reuse.scratch), watched.run, trusted.boundary


def add_base_comparison(
    examination: Examination,
    change: Change,
    settings: Settings,
    base_run: Run,
    boundary_before_run: Boundary,
    reuse: Reuse,
) -> Examination:
    """If tests changed, this runs the base's tests on the new source."""
    terms = examination.terms
    run = examination.run
    changes = _without_unused_submodules(examination.changes, change, terms)
    source = SourceChanges(examination.revised)
    dead = DeadCode(
        source,
        before=lambda: read_project(survey(change.base.root), terms.seal),
        after=lambda: read_project(examination.now.tree, examination.now.seal),
    )
    edits = Edits(examination, changes, source, dead)
    base_tests_run = None
    if edits.changes and not run.problem and (terms.inventory.tests or terms.inventory.broken):
        base_tests_run = run_base_tests(examination, examination.job, run, edits, reuse.run_base_tests)
    blamed, altered = assign_blame(terms, run, base_tests_run, edits)
    if not (terms.inventory.tests or terms.inventory.broken or base_run.problem or run.problem):
        altered += uncompared_tests(examination, edits.paths, run)
    prefixes = tuple(part.prefix for part in judged_by_exit_code(terms.suite))
    altered += [
        *uncompared_edits(examination, (edit for edit in edits.changes if edit.path.startswith(prefixes)), altered)
    ]
    # A change may fix a base that hangs or fails before its tests. One that could not be started tells nothing.
    is_unknown = not base_run.started and not exited_early(base_run)
    problem = (is_unknown and base_run.problem) or (base_tests_run.problem if base_tests_run else "")
    base = BaseComparison(
        change=change,
        settings=settings,
        exit_code=base_run.exit_code,
        load_errors=base_run.load_errors(),
        edits=edits,
        boundary_before_run=boundary_before_run,
        base_tests_run=base_tests_run,
        blamed=blamed,
        altered=altered,
        problem=problem,
    )
    return structs.replace(examination, changes=changes, base=base)


def _without_unused_submodules(changes: list[Difference], change: Change, terms: Terms) -> list[Difference]:
    """Leaves out changes in a submodule, unless the project's suite runs its tests."""
    files = {test.file for test in terms.inventory.tests}
    unused = tuple(
        folder
        for folder in change.submodules
        if not Boundary().role(f"{folder}x") and not any(file.startswith(folder) for file in files)
    )
    return [edit for edit in changes if not edit.path.startswith(unused)]
