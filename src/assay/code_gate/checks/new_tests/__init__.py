"""The new-tests check: each test that the change wrote or edited runs, can fail, and runs the project's code."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.checks.new_tests import behaviour, hiding, never_run
from assay.code_gate.checks.new_tests.never_run import NeverRun, SuiteFacts
from assay.code_gate.checks.new_tests.without_the_change import compare_with_the_base, watch_at_the_base
from assay.code_gate.checks.new_tests.written import Versions, WrittenTest, compare_tests, ids_by_test
from assay.code_gate.edits.blame import new_tests
from assay.code_gate.examination import BaseComparison, Examination
from assay.code_gate.files.languages import CODE
from assay.code_gate.runners import parts_without_files, why_unwatched
from assay.code_gate.suite.run import EXECUTED, WHOLE_SUITE, Result, ResultStatus, Run
from assay.core.evidence import Finding
from assay.core.wording import counted, listed

_REMEDIES = hiding.REMEDIES | never_run.REMEDIES | behaviour.REMEDIES
_NAMED_AS_TESTS = re.compile(r"(?:^|[._-])(?:tests?|spec)[._-]")


def examine(examination: Examination) -> CheckReport | None:
    base = examination.base
    run = examination.run
    assert base is not None
    versions = _changed_test_files(examination, base)
    before, after = compare_tests(versions)
    cases = ids_by_test(after, run.results)
    added = _added_cases(examination, after, cases)
    new_ids = {case.id for case in added}
    touched = [test for test in after if test.is_touched or not new_ids.isdisjoint(cases.get(test.id, ()))]
    touched = [test for test in touched if not never_run.is_a_go_helper(test)]
    if run.problem:
        return not_run(run.problem) if touched else None

    skipped = run.ids(ResultStatus.SKIPPED)
    new = [test for test in touched if test.earlier is None and test.id in cases]
    findings = list(hiding.hidden_tests(before, after))
    findings += hiding.unfocused_tests([test for test in new if skipped.issuperset(cases[test.id])])
    findings += never_run.without_cases(touched, cases, skipped)
    hidden = {(finding.path, finding.line) for finding in findings}
    touched = [test for test in touched if (test.path, test.line) not in hidden]
    idle = [test for test in touched if test.id not in cases]
    ran = [test for test in touched if test.id in cases]
    findings += _never_run(examination, versions, before, idle)
    findings += _new_faults(examination, base, before, _faults(ran, after, run))
    if findings:
        summary = f"{counted(len(findings), 'test')} cannot catch a fault"
        remedy = "; ".join(dict.fromkeys(_REMEDIES[finding.code] for finding in findings))
        return CheckReport(summary=summary, findings=tuple(findings), remedy=remedy)
    if not (touched or added):
        is_required = "new-tests" in examination.terms.policy.required_checks
        return CheckReport(summary="no test is new or edited") if is_required else None

    why = "" if touched else why_unwatched(examination.terms.suite, run, added[0].file)
    report = not_run(why) if why else _what_was_watched(examination, ran, cases)
    headline, notes = compare_with_the_base(examination, base, added)
    if idle:
        notes.append(f"not in this run, so not judged: {listed([test.id for test in idle])}")
    return structs.replace(report, headline=headline, notes=(*notes, *report.notes))


def _added_cases(examination: Examination, tests: list[WrittenTest], cases: dict[str, list[str]]) -> list[Result]:
    """Returns the new results, except those of tests that only moved or were renamed."""
    moved = (test for test in tests if not test.is_touched and test.earlier and test.earlier.id != test.id)
    old = {case for test in moved for case in cases.get(test.id, ())}
    results = new_tests(examination.terms, examination.run)
    return [result for result in results if result.status in EXECUTED and result.id not in old]


def _what_was_watched(examination: Examination, tests: list[WrittenTest], cases: dict[str, list[str]]) -> CheckReport:
    """Reports on tests in which no fault was found. One that was not seen to pass does not count."""
    run = examination.run
    observed = {seen.test for seen in run.observations}
    passed = run.ids(ResultStatus.PASSED)
    due = [test for test in tests if not passed.isdisjoint(cases[test.id])]
    if not due:
        return not_run("no new or edited test was seen to pass")
    unseen = [test for test in due if observed.isdisjoint(cases[test.id])]
    summary = f"{counted(len(due) - len(unseen), 'new or edited test')} watched, with no fault found"
    if not unseen:
        return CheckReport(summary=summary)
    why = why_unwatched(examination.terms.suite, run, unseen[0].path) or "the runner did not report what they did"
    if len(unseen) == len(due):
        return not_run(why)
    return CheckReport(summary=summary, notes=(f"not watched, as {why}: {listed([test.id for test in unseen])}",))


def _changed_test_files(examination: Examination, base: BaseComparison) -> Versions:
    """A new file with a misspelt name, such as `cart_tests.go`, lies outside the boundary. So does Go's source."""
    versions = {path: examination.versions(path) for path in sorted(base.edits.paths) if path.endswith(CODE)}
    for file in examination.revised:
        is_misnamed = not file.before and _NAMED_AS_TESTS.search(posixpath.basename(file.path))
        if (is_misnamed and file.path.endswith(CODE)) or (file.path.endswith(".go") and b"\nfunc Test" in file.after):
            versions[file.path] = (file.before, file.after)
    return versions


def _never_run(
    examination: Examination, versions: Versions, before: list[WrittenTest], idle: list[WrittenTest]
) -> Iterator[Finding]:
    run = examination.run
    terms = examination.terms
    silent = {*run.broken, *run.cut_short}  # the inventory reports these
    if WHOLE_SUITE in silent or parts_without_files(terms.suite) or terms.suite.left_out:
        return
    silent |= {result.file for result in run.results if result.id == result.file and result.status not in EXECUTED}
    facts = SuiteFacts(
        test_files={*examination.now.frozen_code, *versions},
        old_files=[path for path in examination.now.frozen_code if path in terms.seal],
        all_files=examination.now.tree.files,
        ran={result.file for result in run.results},
        result_ids=[result.id for result in run.results],
        left_out=[entry.test for entry in run.left_out],
        read=lambda path: versions[path][1] if path in versions else examination.now.read(path),
    )
    judge = NeverRun(facts)
    ran_at_base = ids_by_test(before, terms.inventory.tests)
    idle_files = {test.path for test in before} - {test.file for test in terms.inventory.tests} - set(facts.ran)
    for test in idle:
        was_idle = test.path in idle_files or (test.earlier is not None and test.earlier.id not in ran_at_base)
        if test.path not in silent and not was_idle and (finding := judge.fault_of(test)):
            yield finding
    for path, (old, new) in versions.items():
        yield from judge.misnamed(path, old, new) if path not in silent else ()


def _faults(tests: list[WrittenTest], declared: list[WrittenTest], run: Run) -> dict[WrittenTest, Finding]:
    """Judges `tests`, which are among those `declared` in their files."""
    cases = ids_by_test(declared, run.results)
    not_passed = {result.id for result in run.results if result.status is not ResultStatus.PASSED}
    skipped = run.ids(ResultStatus.SKIPPED)
    observations = defaultdict(list)
    for seen in run.observations:
        observations[seen.test].append(seen)
    faults = {}
    for test in tests:
        own = dict.fromkeys(cases.get(test.id, ()))
        passing = [seen for case in own if case not in not_passed for seen in observations[case]]
        # A test may turn its failure into a skip.
        passing += [seen for case in own if case in skipped for seen in observations[case] if seen.swallowed_at]
        is_seen_whole = bool(observations[test.id]) or all(observations[case] for case in own)
        if fault := behaviour.fault_of(test, passing, is_whole=is_seen_whole and not_passed.isdisjoint(own)):
            faults[test] = fault
    # An old test that the change cannot reach is not watched.
    unwatched = {
        case for test in declared if not test.is_touched for case in cases.get(test.id, ()) if not observations[case]
    }
    users = {seen.test for seen in run.observations if seen.used_project} | (unwatched - not_passed)
    sound = [test for test in declared if not users.isdisjoint(cases.get(test.id, ()))]
    helpers = {
        test for test in faults if faults[test].code == "no_project_code" and behaviour.tests_a_helper(test, sound)
    }
    return {test: fault for test, fault in faults.items() if test not in helpers}


def _new_faults(
    examination: Examination, base: BaseComparison, before: list[WrittenTest], faults: dict[WrittenTest, Finding]
) -> list[Finding]:
    """Leaves out the faults that an edited test had at the base. Only then does it need a run."""
    earlier = [test.earlier for test in faults if test.earlier]
    if not earlier:
        return list(faults.values())
    old = _faults(earlier, before, watch_at_the_base(examination, base, {test.path for test in earlier}))
    return [fault for test, fault in faults.items() if test.earlier not in old or old[test.earlier].code != fault.code]
