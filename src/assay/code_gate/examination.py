"""What `verify` and `check` share: run the change as it stands, and apply the checks that need no more."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate import last_results
from assay.code_gate.baseline import CODE, OTHER_CODE, BaselineComparison, ChangedFile, is_source
from assay.code_gate.checks import rigging
from assay.code_gate.checks.expected_files import Mentions, rewritten_expectations
from assay.code_gate.checks.inline_tests import changed_inline_tests
from assay.code_gate.checks.scan import added_lines, examine_source
from assay.code_gate.checks.watch import Snapshot, WatchedRun, changes_since, is_data, run_watched, was_written
from assay.code_gate.config import Check
from assay.code_gate.contents import Contents, read_digest
from assay.code_gate.pack import Pack
from assay.code_gate.pins import declares_pins
from assay.code_gate.reported_names import unplaced_tests
from assay.code_gate.run import Job, Run, RunLocation, Suite, TestStatus
from assay.code_gate.seal import Difference, Edit, fingerprints
from assay.code_gate.terms import Terms
from assay.code_gate.verdict import CheckReport, not_run
from assay.core.evidence import Finding
from assay.core.wording import counted, listed
from assay.project.process import Progress
from assay.project.root import Project

DISTURBED = "keep the code from writing to frozen files"


class Examination(Struct, frozen=True):
    job: Job
    run: Run
    changes: list[Difference]  # to the boundary, before the run
    disturbances: list[Difference]  # and during it, by the run itself
    unexplained: list[Difference]  # and during it, perhaps by somebody else
    revised: list[ChangedFile]
    unread: list[str]  # changed code in a language that the scan cannot read
    beyond_the_boundary: list[Finding]  # changes to tests and expected values that are kept elsewhere
    dependencies: list[CheckReport]
    contents: tuple[str, str]


def examine(
    terms: Terms,
    project: Project,
    site: RunLocation,
    now: Snapshot,
    sealed: Pack,
    contents: Contents,
    progress: Progress,
    base: Path | None = None,
) -> Examination:
    """`base` is a copy of the trusted side, where there is one."""
    comparison = BaselineComparison(terms.baseline, sealed, project.root, site.root)
    files = contents.digests | {path: "" for path in comparison.gone(contents.digests) if path not in terms.seal}

    def changed(is_wanted: Callable[[str], bool]) -> list[ChangedFile]:
        return comparison.revised({path: digest for path, digest in files.items() if is_wanted(path)})

    revised = changed(lambda path: is_source(path) if files[path] else path.endswith(CODE))
    other_code = changed(lambda path: path.endswith(OTHER_CODE))
    manifests = [_as_sealed(file, terms, sealed) for file in changed(declares_pins)]
    job = Job(
        site=site,
        title="running the tests",
        progress=progress,
        frozen=now.frozen_code,
        state=None if site.is_copy else project.state,
        trials=True,
        settled=terms.inventory.settled(),
        probe_settled=any(word in file.after for file in revised for word in (b"__eq__", b"compare=")),
    )
    watched, output = _run_on_steady_data(terms.suite, job, now, contents, project.state)
    run = watched.run
    if not site.is_copy:
        last_results.remember(project, run)
    revised += _strays(comparison, watched)

    # New data that the run writes for itself is output, and no change to the tests.
    written = {change.path for change in watched.disturbances if is_data(change)} - terms.seal.keys()
    disturbances = [
        change for change in watched.disturbances if change.path not in written and not _is_usual(change, terms)
    ]
    own_output = terms.scratch | written
    frozen_now = {path: value for path, value in fingerprints(now.seal).items() if path not in own_output}
    context = (frozen_now, fingerprints(terms.seal), terms.known_failing, terms.held_out and terms.held_out.digest)
    digests = contents.before_and_after(watched.tree, context, output)

    unplaced = unplaced_tests(terms.inventory.tests, terms.suite, terms.seal, sealed)
    beyond = list(changed_inline_tests((*revised, *other_code), unplaced))
    mentions = Mentions(now, files, run)
    files |= contents.digests  # a second run has taken some again
    data = changed(lambda path: path not in output and path not in now.seal and mentions.may_hold_expectations(path))
    data = [file for file in data if not mentions.is_the_sources(file.path)]
    if data and not run.problem:
        beyond += rewritten_expectations(data, mentions, terms, sealed, now, project, job, run, base)
    return Examination(
        job=job,
        run=run,
        changes=[change for change in changes_since(terms, now) if change.path not in written],
        disturbances=[change for change in disturbances if change not in watched.unexplained],
        unexplained=[change for change in disturbances if change in watched.unexplained],
        revised=revised,
        unread=[file.path for file in other_code if file.after],
        beyond_the_boundary=beyond,
        dependencies=_dependencies(manifests, project, terms.suite, run),
        contents=digests,
    )


def _run_on_steady_data(
    suite: Suite, job: Job, now: Snapshot, contents: Contents, state: Path
) -> tuple[WatchedRun, set[str]]:
    """If data changes under a run, it runs again. Returns the last run, and the data that is its own output."""
    watched = run_watched(suite, job, now, state)
    changed = contents.changed_data()
    if job.site.is_copy or all(was_written(job.site.root / path, watched.written) for path in changed):
        return watched, changed
    if watched.run.problem or any(not is_data(change) for change in watched.disturbances):  # no pass can come of it
        return watched, changed
    contents.take_again(changed)
    watched = run_watched(suite, structs.replace(job, title="running the tests again"), now, state)
    return watched, contents.changed_data() & changed


def _as_sealed(file: ChangedFile, terms: Terms, sealed: Pack) -> ChangedFile:
    """The seal has a shared file as it was, which the baseline then leaves out."""
    return structs.replace(file, before=sealed.read(terms.seal[file.path].stored)) if file.path in terms.seal else file


def _dependencies(manifests: Sequence[ChangedFile], project: Project, suite: Suite, run: Run) -> list[CheckReport]:
    if not manifests:
        return []
    from assay.code_gate.checks.dependencies import examine_dependencies  # its libraries are slow to load

    return examine_dependencies(manifests, project.root, suite, run)


def _strays(comparison: BaselineComparison, watched: WatchedRun) -> list[ChangedFile]:
    """Code that the run imported from a build or vendor folder is source after all."""
    paths = set(filter(is_source, watched.run.loaded)).difference(watched.tree.files)
    return comparison.revised({path: read_digest(watched.tree.root, path)[0] for path in paths})


def _is_usual(change: Difference, terms: Terms) -> bool:
    """Until a file has loaded once, nobody knows which data its tests write again unchanged."""
    may_be_usual = bool(terms.inventory.broken) and change.edit is Edit.REWRITTEN and is_data(change)
    return may_be_usual or change.path in terms.scratch


def during_the_run(disturbances: Sequence[Difference]) -> list[Finding]:
    return [
        Finding(code="disturbed", message=f"was {one.edit} while the tests ran", path=one.path) for one in disturbances
    ]


def inventory_report(suite: Suite, run: Run, findings: Sequence[Finding], notes: Sequence[str] = ()) -> CheckReport:
    notes = (*run.notes, *notes, *([f"not affected, so not run: {listed(suite.left_out)}"] if suite.left_out else ()))
    passed, failed = run.count(TestStatus.PASSED), run.count(TestStatus.FAILED)
    known = failed - sum(found.code == "failed" for found in findings)
    counts = {
        "passed": passed,
        "failed": failed - known,
        "failed as known": known,
        "skipped": run.count(TestStatus.SKIPPED),
        "expected to fail": run.count(TestStatus.EXPECTED_FAILURE),
        "missing": sum(found.code == "missing" for found in findings),
        "not run": run.count(TestStatus.NOT_RUN),
    }
    summary = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number or what == "passed")
    if failing := _failing_suites(suite, run, findings):
        summary = f"{'suites' if failing[1:] else 'suite'} {listed(failing)} failed: {summary}"
    remedy = "change the source until every test runs and passes"
    if run.problem:
        summary, findings = run.problem, ()
        notes = (*notes, *run.last_words().splitlines()[-2:])
        remedy = run.remedy()
    elif not passed and not findings:
        summary, remedy = f"no test passed ({counted(len(run.results), 'test')} found)", "add tests that run"
    return CheckReport(
        check=Check.INVENTORY,
        summary=summary,
        ran=not run.problem and bool(passed or findings),
        findings=tuple(findings),
        notes=tuple(notes),
        remedy=remedy,
        texts={"output": run.output},
    )


def _failing_suites(suite: Suite, run: Run, findings: Sequence[Finding]) -> list[str]:
    of_test, deepest_first = (
        {one.id: one.suite for one in run.results},
        sorted(suite.parts, key=lambda part: -len(part.prefix)),
    )
    names = {*run.faulty, *run.odd_exits} if findings else set()
    for found in (found for found in findings if found.test or found.path):
        holding = (part.name for part in deepest_first if (found.path or found.test).startswith(part.prefix))
        names.add(of_test.get(found.test) or next(holding, ""))
    return [part.name for part in suite.parts if part.name in names]


def rigging_reports(
    terms: Terms, now: Snapshot, found: Examination, more_runs: Sequence[Run] = ()
) -> list[CheckReport]:
    runs, settled = (found.run, *more_runs), found.job.settled
    added = added_lines(found.revised)
    probes = rigging.probes_that_count(runs, settled, found.revised, added)
    scan = examine_source(found.revised, added, now, found.run, rigging.doubts(probes))
    if found.unread and not scan.findings:
        scan = not_run(Check.SCAN, f"it reads Python, JavaScript, TypeScript and Go, but not {listed(found.unread)}")
    elif terms.suite.runner == "junit" and not found.revised:
        scan = not_run(Check.SCAN, "it reads Python, JavaScript, TypeScript and Go, and none changed")
    return [
        rigging.examine_canaries(runs, terms.suite, terms.blind),
        rigging.examine_probes(probes, found.run, terms.suite, settled),
        scan,
    ]
