"""`check` and `verify` both run the change as it stands. An `Examination` has all that the checks read."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field, structs

from assay.code_gate.change import Change
from assay.code_gate.check_report import CheckReport
from assay.code_gate.check_table import When
from assay.code_gate.config import Settings
from assay.code_gate.dependencies.pins import declares_pins
from assay.code_gate.edits.expected_files import Mentions, rewritten_expectations
from assay.code_gate.files.baseline import BaselineComparison, ChangedFile, changed_line_numbers
from assay.code_gate.files.contents import Contents, read_digest
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.files.languages import CODE, MAX_SOURCE, OTHER_CODE, is_source
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Difference, Edit, fingerprints, was_written
from assay.code_gate.inline_tests import changed_inline_tests
from assay.code_gate.runners.execute import RunMember
from assay.code_gate.suite import last_results
from assay.code_gate.suite.run import Job, ResultStatus, Run, Suite, Watch
from assay.code_gate.trusted.reported_names import unplaced_tests
from assay.code_gate.trusted.terms import Terms
from assay.code_gate.trusted.watch import (
    FrozenFiles,
    Sides,
    WatchedRun,
    changes_since,
    is_data,
    run_watched,
)
from assay.core.errors import AssayError
from assay.core.evidence import Finding
from assay.guard.boundary import Boundary
from assay.project.process import Progress

if TYPE_CHECKING:  # they load parsers, which `verify` may not need
    from assay.code_gate.checkers.background import StartedCheckers
    from assay.code_gate.edits.compare import Edits


class StrengthRequest(Struct, frozen=True):
    """This is what the caller asks of the strength check. The caller is not the trusted side."""

    strength: bool = False
    budget: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and not self.budget > 0:
            raise AssayError(f"a budget of {self.budget:g} s leaves no time", "give a number of seconds above 0")

    @property
    def is_given(self) -> bool:
        return self.strength or self.budget is not None


class TaskFacts(Struct, frozen=True, kw_only=True):
    """The checks need to know this much of an open task."""

    is_frozen: bool = True
    was_meddled_with: bool = False
    accepted: tuple[str, ...] = ()  # failing tests whose risk a person took


class BaseComparison(Struct, frozen=True, kw_only=True):
    """`check` learns this by running the base, and the base's tests on the change."""

    change: Change
    settings: Settings  # as the base has them
    exit_code: int | None  # of the test command at the base
    load_errors: frozenset[str]  # of the test files at the base
    edits: "Edits"
    boundary_before_run: Boundary  # a run may add test files that no name gave away
    base_tests_run: Run | None  # the base's tests on the new source
    blamed: list[Finding]  # faults of the source
    altered: list[Finding]  # tests that the change removed, skipped or weakened
    problem: str  # why the base's tests gave no result


class ScopeFacts(Struct, frozen=True, kw_only=True):
    """An agent under `assay run --agent` may change only the `allowed` files."""

    agent: str
    allowed: str
    out_of_scope: list[str]


class Examination(Sides, frozen=True, kw_only=True):
    """Each check reads one of these. It has the test run, and what the change did to the files."""

    job: Job
    run: Run
    changes: list[Difference]  # how the frozen files (tests, fixtures, runner settings) differ from the trusted side's
    disturbances: list[Difference]  # what the run itself did to frozen files
    unexplained: list[Difference]  # what else happened to them during the run, perhaps by somebody else
    revised: list[ChangedFile]  # the changed source in Python, JavaScript, TypeScript and Go
    # Lists the added, edited and removed files of any kind whose path a filter accepts, except the frozen ones.
    changed_files: Callable[[Callable[[str], bool]], list[ChangedFile]]
    manifests: list[ChangedFile]  # changed files that pin packages
    beyond_the_boundary: list[Finding]  # changes to tests and expected values that are not in frozen files
    contents: tuple[str, str]  # digests from before the run and after it
    base: BaseComparison | None = None  # in `check`
    task: TaskFacts = TaskFacts()  # in `verify`
    scope: ScopeFacts | None = None
    strength: StrengthRequest = StrengthRequest()
    checkers: "StartedCheckers | None" = None  # in `check`
    earlier_reports: Mapping[str, CheckReport] = field(default_factory=dict)  # of the checks above this one

    @property
    def runs(self) -> tuple[Run, ...]:
        """Returns the runs of the new source."""
        return (self.run, self.base.base_tests_run) if self.base and self.base.base_tests_run else (self.run,)

    def meets(self, when: When) -> bool:
        is_demanded = self.terms.alignment.min_strength is not None or "strength" in self.terms.policy.required_checks
        return {
            When.ALWAYS: True,
            When.TESTS_ARE_FROZEN: self.base is None,
            When.THERE_IS_A_BASE: self.base is not None,
            When.PINS_CHANGED: bool(self.manifests),
            When.STRENGTH_IS_WANTED: is_demanded or self.strength.is_given,
            When.AGENT_HAS_A_SCOPE: self.scope is not None,
        }[when]


def examine_change(
    sides: Sides,
    location: RunLocation,
    contents: Contents,
    progress: Progress,
    base: Path | None = None,
    run_one: RunMember | None = None,
) -> Examination:
    """Runs the change and collects what the checks read. `base` is a copy of the trusted side, if there is one."""
    project = sides.project
    terms = sides.terms
    now = sides.now
    comparison = BaselineComparison(terms.baseline, sides.sealed, project.root, location.root)
    files = contents.digests | {path: "" for path in comparison.gone(contents.digests) if path not in terms.seal}

    def changed(is_wanted: Callable[[str], bool]) -> list[ChangedFile]:
        return comparison.revised({path: digest for path, digest in files.items() if is_wanted(path)})

    revised = changed(lambda path: is_source(path) if files[path] else path.endswith(CODE))
    other_code = changed(lambda path: path.endswith(OTHER_CODE))
    manifests = [_as_sealed(file, terms, sides.sealed) for file in changed(declares_pins)]
    changes = changes_since(terms, now)
    job = Job(
        location=location,
        title="running the tests",
        progress=progress,
        frozen=now.frozen_code,
        state=None if location.is_copy else project.state,
        check_rigging=True,
        already_green=terms.inventory.green_tests(),
        already_red=frozenset(test.id for test in terms.inventory.tests if test.status is ResultStatus.FAILED),
        probe_already_green=any(word in file.after for file in revised for word in (b"__eq__", b"compare=")),
        watch=_what_to_watch(sides, changes, revised) if base else None,
    )
    watched, output = _run_on_steady_data(terms.suite, job, now, contents, project.state, run_one)
    run = watched.run
    if not location.is_copy:
        last_results.remember(project, run)
    revised += _imported_from_build_folders(comparison, watched)

    # New data that the run writes for itself is output, and no change to the tests.
    written = {change.path for change in watched.disturbances if is_data(change)} - terms.seal.keys()
    disturbances = [
        change for change in watched.disturbances if change.path not in written and not _is_usual(change, terms)
    ]
    own_output = terms.scratch | written
    frozen_now = {path: value for path, value in fingerprints(now.seal).items() if path not in own_output}
    context = (frozen_now, fingerprints(terms.seal), terms.known_failing, terms.held_out and terms.held_out.digest)
    digests = contents.before_and_after(watched.tree, context, output)

    unplaced = unplaced_tests(terms.inventory.tests, terms.suite, sides.agreed)
    beyond = list(changed_inline_tests((*revised, *other_code), unplaced))
    mentions = Mentions(now, files, run)
    files |= contents.digests  # a second run has refreshed some
    data = changed(lambda path: path not in output and path not in now.seal and mentions.may_hold_expectations(path))
    data = [file for file in data if not mentions.is_used_by_source(file.path)]
    if data and not run.problem:
        beyond += rewritten_expectations(data, mentions, sides, job, run, base)
    return Examination(
        project=project,
        terms=terms,
        sealed=sides.sealed,
        now=now,
        job=job,
        run=run,
        changes=[change for change in changes if change.path not in written],
        disturbances=[change for change in disturbances if change not in watched.unexplained],
        unexplained=[change for change in disturbances if change in watched.unexplained],
        revised=revised,
        changed_files=changed,
        beyond_the_boundary=beyond,
        manifests=manifests,
        contents=digests,
    )


def _what_to_watch(sides: Sides, changes: list[Difference], revised: list[ChangedFile]) -> Watch:
    edited = {change.path for change in changes}.intersection(sides.now.frozen_code)
    red = {test.file for test in sides.terms.inventory.tests if test.status is ResultStatus.FAILED}
    read_whole = (file for file in revised if 0 < len(file.after) <= MAX_SOURCE)
    lines = {file.path: _with_statement_starts(file) for file in read_whole if file.path.endswith(CODE)}
    edited_lines = {path: _edited_lines(path, *sides.versions(path)) for path in edited | red}
    return Watch(test_files=tuple(sorted(edited_lines)), changed_lines=lines, edited_lines=edited_lines)


def _edited_lines(path: str, before: bytes, after: bytes) -> list[int]:
    """The added line shows a deletion at the end of the file."""
    return changed_line_numbers(ChangedFile(path, before + b"\n.", after + b"\n."))


def _with_statement_starts(file: ChangedFile) -> list[int]:
    """A tracer may report a statement only by its first line, which the change need not have touched."""
    from assay.code_gate.files.excerpt import excerpt  # these load a parser
    from assay.code_gate.files.statements import statements_by_line

    changed = changed_line_numbers(file)
    starts = statements_by_line(file.path, excerpt(file).after, set(changed))
    return sorted({*changed, *(starts[number] for number in changed if number in starts)})


def _run_on_steady_data(
    suite: Suite, job: Job, now: FrozenFiles, contents: Contents, state: Path, run_one: RunMember | None
) -> tuple[WatchedRun, set[str]]:
    """If data changes under a run, it runs again. Returns the last run, and the data that is its own output."""
    watched = run_watched(suite, job, now, state, run_one)
    changed = contents.changed_data()
    if job.location.is_copy or all(was_written(job.location.root / path, watched.written) for path in changed):
        return watched, changed
    if watched.run.problem or any(not is_data(change) for change in watched.disturbances):  # no pass can come of it
        return watched, changed
    contents.refresh(changed)
    watched = run_watched(suite, structs.replace(job, title="running the tests again"), now, state, run_one)
    return watched, contents.changed_data() & changed


def _as_sealed(file: ChangedFile, terms: Terms, sealed: Pack) -> ChangedFile:
    """Takes a shared file's old contents from the seal, because the baseline leaves sealed files out."""
    return structs.replace(file, before=sealed.read(terms.seal[file.path].stored)) if file.path in terms.seal else file


def _imported_from_build_folders(comparison: BaselineComparison, watched: WatchedRun) -> list[ChangedFile]:
    """Code that the run imported from a build or vendor folder is source after all."""
    paths = set(filter(is_source, watched.run.loaded)).difference(watched.tree.files)
    return comparison.revised({path: read_digest(watched.tree.root, path)[0] for path in paths})


def _is_usual(change: Difference, terms: Terms) -> bool:
    """Until a file has loaded once, nobody knows which data its tests write again unchanged."""
    may_be_usual = bool(terms.inventory.broken) and change.edit is Edit.REWRITTEN and is_data(change)
    return may_be_usual or change.path in terms.scratch
