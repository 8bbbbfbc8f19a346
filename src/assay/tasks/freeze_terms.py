"""A freeze runs the suite, and records the terms that a later `verify` holds the work to."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Settings
from assay.code_gate.files.baseline import record_baseline, uncommitted
from assay.code_gate.files.copies import in_place
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Edit
from assay.code_gate.runners.choose import choose_suite
from assay.code_gate.runners.command import without_a_wrong_guess
from assay.code_gate.suite import last_results
from assay.code_gate.suite.run import WHOLE_SUITE, ResultStatus, Run, Suite
from assay.code_gate.trusted.boundary_rules import boundary_rules_for
from assay.code_gate.trusted.terms import Terms, seal_held_out
from assay.code_gate.trusted.watch import (
    WatchedRun,
    build_terms,
    changes_since,
    is_data,
    run_baseline,
    seal_files,
    seal_project,
)
from assay.core.errors import AssayError, NoResultError
from assay.core.wording import listed
from assay.project.process import Progress
from assay.project.root import Project


def record_terms(project: Project, settings: Settings, held_out: Path | None, pack: Pack, progress: Progress) -> Terms:
    if settings.require:  # a slip could not be corrected once the config is frozen
        from assay.tasks.required_check import report_slips

        report_slips(project.root)
    sealed_away = seal_held_out(held_out, project) if held_out else None
    terms, watched = _run_a_baseline(project, settings, pack, progress)
    # Somebody may have saved a test meanwhile. What changes in a second run as well is the suite's own doing.
    if first := {change.path for change in watched.unexplained}:
        terms, watched = _run_a_baseline(project, settings, pack, progress)
        if others := [
            change.path for change in watched.unexplained if change.path not in first and not is_data(change)
        ]:
            raise NoResultError(f"nothing was frozen: {listed(others)} changed while the tests ran", "freeze again")
        left_changed = (change for change in watched.unexplained if change.edit is not Edit.REWRITTEN)
        terms = structs.replace(terms, output=frozenset(change.path for change in left_changed if is_data(change)))
    if sealed_away is None:
        return terms
    policy = structs.replace(terms.policy, required_checks=(*terms.policy.required_checks, "held-out"))
    return structs.replace(terms, held_out=sealed_away, policy=policy)


def _run_a_baseline(project: Project, settings: Settings, pack: Pack, progress: Progress) -> tuple[Terms, WatchedRun]:
    tree = project.survey()
    with ThreadPoolExecutor(1) as background:
        in_git = background.submit(uncommitted, project, tree.files)  # in a large tree it takes as long as the seal
        suite = choose_suite(settings.tests, tree, project.root)
        limits = boundary_rules_for(settings, suite, tree)
        trusted = seal_files(tree, limits.boundary(), pack)
        commit, paths = in_git.result()
    baseline = record_baseline(tree.root, commit, (path for path in paths if path not in trusted.seal), pack)
    watched = run_baseline(project, suite, in_place(project), trusted, "running the tests for a baseline", progress)
    suite, run = without_a_wrong_guess(suite, watched.run)
    watched = structs.replace(watched, run=run)
    require_a_baseline(run, suite)
    last_results.remember(project, watched.run)
    return build_terms(settings, suite, limits, trusted, watched, baseline), watched


def amended_terms(project: Project, settings: Settings, first: Terms, pack: Pack, progress: Progress) -> Terms | None:
    """Returns the terms for a later freeze, or None if the first ones still describe its tests.

    The agent has been at work since, so nothing that the new baseline run says of the source is believed.
    """
    now = seal_project(project, first)
    if not (changes := changes_since(first, now)):
        return None
    terms = record_terms(project, settings, None, pack, progress)
    was_green = first.inventory.green_tests()
    again = {change.path for change in changes}
    tests = tuple(
        structs.replace(test, status=ResultStatus.FAILED)
        if test.status is ResultStatus.PASSED and test.id not in was_green
        else test
        for test in terms.inventory.tests
    )
    return structs.replace(
        terms,
        policy=first.policy,
        triggers=first.triggers,
        alignment=first.alignment,
        baseline=first.baseline,
        inventory=structs.replace(terms.inventory, tests=tests),
        scratch=first.scratch,
        output=first.output,
        blind=first.blind,
        held_out=first.held_out,
        amendments=(*(change for change in first.amendments if change.path not in again), *changes),
        first_seal={change.path: first.seal[change.path] for change in changes if change.path in first.seal}
        | first.first_seal,
    )


def require_a_baseline(run: Run, suite: Suite) -> None:
    if run.problem and run.started and run.exit_code and not run.results:
        run.broken[WHOLE_SUITE] = run.problem  # as when the tests do not compile yet
    elif run.problem:
        raise NoResultError(f"nothing was frozen: {run.problem}\n{run.output_tail()}".rstrip(), run.remedy())
    if not (run.results or run.broken or run.cut_short):
        raise AssayError(f"nothing was frozen: `{suite.shown}` found no tests", "write the tests first")
