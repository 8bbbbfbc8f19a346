"""This module runs tests in the copy of the base, to learn what they do without the change."""

from collections.abc import Collection

from msgspec import structs

from assay.code_gate.examination import BaseComparison, Examination
from assay.code_gate.files import copies
from assay.code_gate.reuse.selection import all_but, names_of
from assay.code_gate.runners.execute import run_suite
from assay.code_gate.suite.run import Result, ResultStatus, Run, Watch
from assay.core.wording import counted, listed
from assay.project.cleanup import temporary_folder

_RED = "red without the change"
_GREEN = "green without the change too"
_GRACE = 10  # seconds
_SLOWDOWN = 3


def watch_at_the_base(examination: Examination, base: BaseComparison, files: Collection[str]) -> Run:
    """Watches the base's own version of these test files."""
    only = tuple(sorted(files))
    job = examination.job.plain_run(base.change.base, "watching the edited tests at the base", only)
    frozen = tuple({*job.frozen, *only})
    watch = Watch(test_files=only, changed_lines={})
    return run_suite(examination.terms.suite, structs.replace(job, frozen=frozen, watch=watch))


def compare_with_the_base(examination: Examination, base: BaseComparison, added: list[Result]) -> tuple[str, list[str]]:
    """Returns a headline and notes that say which of the new tests fail without the change."""
    count = counted(len(added), "new test") if added else ""
    green = [test for test in added if test.status is ResultStatus.PASSED]
    if not green:
        return count, []
    passing = _passing_at_the_base(examination, base, green)
    if passing is None:
        return count, ["the new tests gave no result without the change"]
    red = [test.id for test in green if test.id not in passing]
    groups = {_RED: red, _GREEN: [test.id for test in green if test.id in passing]}
    notes = [f"{what}: {listed(ids)}" for what, ids in groups.items() if ids]
    for what, ids in groups.items():
        if len(ids) == len(added):
            return f"{count}, {what}", notes
    return f"{count}, {len(red):,} {_RED}" if red else count, notes


def _passing_at_the_base(examination: Examination, base: BaseComparison, green: list[Result]) -> set[str] | None:
    """Returns the ids that pass on the base's source, or None if that is unknown."""
    change = base.change
    edited = base.edits.paths
    if change.paths() <= edited:  # the source is the base's already
        return {test.id for test in green}
    with temporary_folder() as kept:
        copies.replace(kept, change.base.root, edited)
        try:
            copies.replace(change.base.root, change.head.root, edited)
            files = tuple(sorted({test.file for test in green if (change.base.root / test.file).is_file()}))
            job = examination.job.plain_run(change.base, "running the new tests without the change", files or None)
            unreached = _not_needed(examination.run, green)
            job = structs.replace(job, bytecode=examination.job.cache, unreached=unreached, skips_unreached=True)
            # A test for a hang hangs here, and nothing but a note depends on this run.
            run = run_suite(examination.terms.suite.within(_GRACE + _SLOWDOWN * examination.run.seconds), job)
        finally:
            copies.replace(change.base.root, kept, edited)  # later checks read the base
    has_no_result = run.problem and not (run.started and run.exit_code)  # a build that fails is a result
    return None if has_no_result else run.ids(ResultStatus.PASSED)


def _not_needed(run: Run, new: list[Result]) -> frozenset[str]:
    """A new test may lean on state that an old one leaves, so an old one that may leave some runs too."""
    known = {record.test for record in run.reached if record.functions}
    may_leave = {record.test for record in run.reached if record.leaves or record.unknown}
    not_needed = known.difference(may_leave).union(run.unreached or ())
    needed = {test.id for test in run.results if not_needed.isdisjoint(names_of(test))}
    return all_but(run.results, needed.union(test.id for test in new))
