"""The held-out check: tests that the agent has never seen. Only a count leaves this module."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.examination import Examination
from assay.code_gate.files import copies
from assay.code_gate.files.languages import ANY_CODE, CODE, OTHER_CODE
from assay.code_gate.runners import can_select_tests, parts_without_files
from assay.code_gate.runners.execute import run_suite
from assay.code_gate.suite.run import RED, Job, Result, ResultStatus, Run, Suite
from assay.code_gate.trusted.terms import Terms, held_out_digest
from assay.core.evidence import Finding
from assay.core.wording import counted
from assay.guard.boundary import is_test_name
from assay.project.names import TEST_FOLDERS
from assay.project.root import Project
from assay.project.tree import files_below


def examine(examination: Examination) -> CheckReport:
    terms = examination.terms
    visible = examination.run
    if terms.held_out is None:
        return not_run("none were given")
    folder = Path(terms.held_out.folder)
    if held_out_digest(folder) != terms.held_out.digest:
        return not_run("they are gone or have changed since the freeze", "ask a person to put them back")
    if visible.problem:
        return not_run("the suite gave no result")

    run, placed = _run(terms, examination.project, examination.job, folder)
    unnamed = parts_without_files(terms.suite)
    # A plain command cannot be told to run only some files, and its report may not name them.
    seen = Counter((result.suite, result.id, result.status) for result in visible.results)
    results = []
    for result in run.results:
        seen[key := (result.suite, result.id, result.status)] -= 1
        is_held_out = seen[key] < 0 if result.suite in unnamed else result.file in placed
        if is_held_out:
            results.append(result)
    not_passed = [result for result in results if result.status in RED or result.by_source]
    failed = len(not_passed) + len(run.broken) + len(run.cut_short)
    passed = sum(result.status is ResultStatus.PASSED for result in results)
    if run.problem or not passed + failed:
        return not_run("they timed out or none of them ran", "ask a person to look at them")
    if not failed and (unrun := _never_run(placed - terms.seal.keys(), results, terms.suite)):
        why = f"no suite ran {counted(len(unrun), 'file')} of them"
        return not_run(why, "ask a person to lay them out as the project's own tests are")
    if not failed:
        return CheckReport(summary=f"{counted(passed, 'held-out test')} passed")
    summary = f"{failed} of {counted(passed + failed, 'held-out test')} failed"
    remedy = "make the code right in general, not only for the tests that you can see"
    finding = Finding(code=f"held_out_{failed}", message=summary)
    return CheckReport(summary=summary, findings=(finding,), remedy=remedy)


def _never_run(placed: set[str], results: Sequence[Result], suite: Suite) -> list[str]:
    """Returns the held-out test files that have no result."""
    files = {result.file for result in results}
    unnamed = parts_without_files(suite) & {result.suite for result in results}
    reporting = tuple(part.prefix for part in suite.members if part.name in unnamed)
    tests = (path for path in placed if is_test_name(posixpath.basename(path)) or _is_named_as_a_test(path))
    return [path for path in tests if path not in files and not path.startswith(reporting)]


def _is_named_as_a_test(path: str) -> bool:
    return path.endswith(OTHER_CODE) and re.search(r"(?i)(?:test|spec)s?\.\w+$", path) is not None


def _run(terms: Terms, project: Project, job: Job, folder: Path) -> tuple[Run, set[str]]:
    """Runs them in a copy, beside the project's own tests, so that imports and fixtures work alike."""
    names = list(files_below(folder))
    destinations = _destinations(names, terms)
    placed = {posixpath.join(destinations[name], name) for name in names}
    with copies.full_copy(project, project.worktree) as location:
        for name, destination in destinations.items():
            (location.root / destination).mkdir(parents=True, exist_ok=True)
            copies.replace((location.root / destination).resolve(), folder, [name])
        code = tuple(sorted(path for path in placed if path.endswith(ANY_CODE)))
        only = tuple(path for path in code if path.endswith(CODE) or not can_select_tests(terms.suite))
        job = job.plain_run(location, "running the held-out tests", only)
        return run_suite(terms.suite, structs.replace(job, frozen=(*job.frozen, *code))), placed


def _destinations(names: Sequence[str], terms: Terms) -> dict[str, str]:
    """Picks each file's folder: the root if they are laid out like the project, or else its language's tests."""
    own_folders = {posixpath.dirname(path) for path in terms.seal} - {""}
    if any(name.partition("/")[0].lower() in TEST_FOLDERS or posixpath.dirname(name) in own_folders for name in names):
        return dict.fromkeys(names, "")
    files = [test.file for test in terms.inventory.tests if test.file]
    files += [path for path in terms.seal if "test" in path and not (files and path.endswith(_suffixes(files)))]

    def destination(name: str) -> str:
        alike = [file for file in files if file.endswith(_suffixes([name]))] or files
        return Counter(map(posixpath.dirname, alike)).most_common(1)[0][0] if alike else ""

    # Data goes where the first of the tests do.
    main = destination(next((name for name in names if name.endswith(ANY_CODE)), names[0]))
    return {name: destination(name) if name.endswith(ANY_CODE) else main for name in names}


def _suffixes(paths: Sequence[str]) -> tuple[str, ...]:
    return tuple({posixpath.splitext(path)[1] for path in paths})
