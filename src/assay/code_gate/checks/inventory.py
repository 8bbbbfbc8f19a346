"""The inventory check: every test of the trusted side is still there, still runs, and passes."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.early_exit import cause, exited_early
from assay.code_gate.examination import Examination
from assay.code_gate.runners import RUNNERS, judged_by_exit_code
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.inventory import FAILING, compare, never_ran
from assay.code_gate.suite.run import ResultStatus, Run, Suite
from assay.core.evidence import Finding, ToolStatus
from assay.core.wording import counted, listed

_NONE_RAN = "none had to run, as the change cannot reach them"


def examine(examination: Examination) -> CheckReport:
    report = _of_the_tests_that_ran(examination)
    return next(_untested(examination), report) if report.status is ToolStatus.PASS else report


def _untested(examination: Examination) -> Iterator[CheckReport]:
    """The tests of one language say nothing of a change in another, whose runner is not installed."""
    remedy = f"install it, and {'run' if examination.base else 'freeze'} again"
    for part in examination.terms.suite.members:
        for absent in part.not_installed:
            if paths := _changed_code(examination, part.prefix, RUNNERS[absent.runner]):
                yield not_run(f"{listed(paths)} changed, and `{absent.shown}` is not installed", remedy)


def _changed_code(examination: Examination, prefix: str, runner: Runner) -> list[str]:
    def is_its_code(path: str) -> bool:
        return path.startswith(prefix) and path.endswith((*runner.suffixes, *runner.build_files))

    frozen = (change.path for change in examination.changes if is_its_code(change.path))
    return sorted({*frozen, *(file.path for file in examination.changed_files(is_its_code))})


def _of_the_tests_that_ran(examination: Examination) -> CheckReport:
    terms = examination.terms
    run = examination.run
    base = examination.base
    unseen = never_ran(terms.inventory, run)
    if base is None:
        accepted = [f"a person accepted the risk of {name}" for name in examination.task.accepted]
        return _report(terms.suite, run, compare(terms.inventory, run, terms.known_failing), [*accepted, *unseen])
    from assay.code_gate.failures import Failures  # `verify` need not load a parser

    failures = Failures(examination, base)
    if early_exit := failures.early_exit():
        summary = "the tests ran at the base, but no longer start"
        remedy = f"run `{terms.suite.shown}`, and fix what it reports"
        texts = {"output": run.output}
        return CheckReport(summary=summary, headline=summary, findings=(early_exit,), remedy=remedy, texts=texts)
    report = _report(terms.suite, run, failures.findings, unseen, failures.old)
    if base.problem and report.ran and not failures.findings:
        return not_run(f"with the base's tests, {base.problem}", "make the test command work there")
    if not run.results and (errors := run.load_errors()) and errors == base.load_errors:
        # The same errors on both sides point to the environment, and say nothing of the change.
        unloaded = not_run("no test could be loaded, at the base either", f"make `{terms.suite.shown}` work here")
        return structs.replace(unloaded, notes=tuple(sorted(errors)[:2]), texts=report.texts)
    if not (run.standing and report.ran):
        return structs.replace(report, headline=report.summary)
    ran = len(run.results) - run.standing
    selection = f"{ran:,} ran, and the change cannot reach the other {run.standing:,}" if ran else _NONE_RAN
    return structs.replace(report, summary=f"{report.summary}; {selection}", headline=f"{report.summary} · {selection}")


def _report(
    suite: Suite, run: Run, findings: Sequence[Finding], notes: Sequence[str], old: Sequence[Finding] = ()
) -> CheckReport:
    remarks = {
        "failed at the base too, and ran no changed code": [failure.test or failure.path for failure in old],
        "not affected, so not run": suite.left_out,
    }
    notes = (*run.notes, *notes, *(f"{remark}: {listed(names)}" for remark, names in remarks.items() if names))
    passed = run.count(ResultStatus.PASSED)
    failed = run.count(ResultStatus.FAILED)
    new = len([finding for finding in findings if finding.test and finding.code in FAILING])
    counts = {
        "passed": passed,
        "failed": new,
        "old failure" if len(old) == 1 else "old failures": len(old),
        "failed as known": failed - new - len([failure for failure in old if failure.test]),
        "skipped": run.count(ResultStatus.SKIPPED),
        "expected to fail": run.count(ResultStatus.EXPECTED_FAILURE),
        "missing": sum(finding.code == "missing" for finding in findings),
        "not run": run.count(ResultStatus.NOT_RUN),
    }
    summary = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number or what == "passed")
    if (unlisted := judged_by_exit_code(suite)) and not suite.parts:
        summary = f"`{suite.shown}` exited with {run.exit_code}"
    if unlisted and not run.exit_code:
        commands = f"of {listed([part.name for part in unlisted])} " if suite.parts else ""
        summary += f"; an exit code {commands}does not show which tests ran, or that any did"
    if absent := [f"`{other.shown}`" for part in suite.members for other in part.not_installed]:
        summary += f"; {listed(absent)} did not run, as it is not installed"
    if failing := _failing_suites(suite, run, findings):
        summary = f"{'suites' if failing[1:] else 'suite'} {listed(failing)} failed: {summary}"
    remedy = "change the source until every test runs and passes"
    if run.problem:
        summary = run.problem
        findings = ()
        notes = (*notes, *(cause(run.output)[:2] if exited_early(run) else run.output_tail().splitlines()[-2:]))
        remedy = run.remedy()
    elif not passed and not findings:
        summary = f"no test passed ({counted(len(run.results), 'test')} found)"
        remedy = "add tests that run"
    return CheckReport(
        summary=summary,
        ran=not run.problem and bool(passed or findings),
        findings=tuple(findings),
        notes=tuple(notes),
        remedy=remedy,
        texts={"output": run.output},
    )


def _failing_suites(suite: Suite, run: Run, findings: Sequence[Finding]) -> list[str]:
    suite_of = {result.id: result.suite for result in run.results}
    deepest_first = sorted(suite.parts, key=lambda part: -len(part.prefix))
    names = {*run.faulty, *run.odd_exits} if findings else set()
    for finding in (finding for finding in findings if finding.test or finding.path):
        holding = (part.name for part in deepest_first if (finding.path or finding.test).startswith(part.prefix))
        names.add(suite_of.get(finding.test) or next(holding, ""))
    return [part.name for part in suite.parts if part.name in names]
