"""The project's own lint, type and build checks must find nothing that the base did not have. Each gives a report."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.check_table import CHECKER_KINDS, CHECKERS
from assay.code_gate.checkers.base_settings import new_suppressions
from assay.code_gate.checkers.checker import Diagnostic, Invocation
from assay.code_gate.checkers.compare import CheckerVerdict
from assay.code_gate.checkers.plan import PlannedChecker
from assay.code_gate.examination import Examination
from assay.code_gate.suite.inventory import TEST_FIRST
from assay.core.evidence import Finding, ToolStatus
from assay.core.outcome import Outcome
from assay.core.wording import counted, listed

_EVERY_CHECKER = "checkers"  # in `required_checks`
_MOST_FINDINGS = 200


def examine(examination: Examination) -> dict[str, CheckReport]:
    started = examination.checkers
    plan = started.plan if started else ()
    required = set(examination.terms.policy.required_checks)
    inventory = examination.earlier_reports.get("inventory")
    is_test_first = inventory is not None and any(finding.code == TEST_FIRST for finding in inventory.findings)
    if plan:
        examination.job.progress(f"running {listed([planned.name for planned in plan])}")
    reports = {}
    for planned, verdict in zip(plan, started.verdicts() if started else (), strict=True):
        is_required = not required.isdisjoint((planned.name, planned.kind, _EVERY_CHECKER))
        if verdict.is_affected or is_required:
            report = report_of(planned, _excusing_unwritten_code(planned, verdict) if is_test_first else verdict)
            was_started = verdict.is_affected and not verdict.problem
            reports[planned.name] = structs.replace(
                report,
                cited=report.ran or is_required or bool(report.cited),
                given={"kind": planned.kind, "command": _shown(planned.invocations) if was_started else ""},
            )
    if reports:
        last = next(reversed(reports))
        reports[last] = structs.replace(reports[last], headline=headline(reports))
    present = {name for planned in plan for name in (planned.name, planned.kind, _EVERY_CHECKER)}
    for name in sorted(required.intersection((*CHECKERS, *CHECKER_KINDS, _EVERY_CHECKER)) - present):
        remedy = "configure it in the base, or name its command under [[check.commands]] in assay.toml"
        reports[name] = not_run("required_checks names it, but the base configures no such check", remedy)
    return reports


def headline(reports: Mapping[str, CheckReport]) -> str:
    """Returns words such as "lint clean · nothing new in types (2 findings remain) · pyright not run"."""
    remaining: dict[str, int] = {}
    for kind in CHECKER_KINDS:
        of_kind = [report for report in reports.values() if report.given["kind"] == kind]
        counts = [report.remaining for report in of_kind if report.remaining is not None]
        if counts and all(report.status is not ToolStatus.FAIL for report in of_kind):
            remaining[kind] = sum(counts)
    parts = []
    if clean := [kind for kind, count in remaining.items() if not count]:
        parts.append(f"{_joined(clean)} clean")
    if unclean := [kind for kind, count in remaining.items() if count]:
        parts.append(f"nothing new in {_joined(unclean)} ({counted(sum(remaining.values()), 'finding')} left)")
    if absent := [name for name, report in reports.items() if not report.ran]:
        parts.append(f"{_joined(absent)} not run")
    return " · ".join(parts)


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _excusing_unwritten_code(planned: PlannedChecker, verdict: CheckerVerdict) -> CheckerVerdict:
    """A test that is written first names code that does not exist yet, which is a type error."""
    kept = [found for found in verdict.new if planned.kind == "lint" and not found.stops_the_tool]
    if len(kept) == len(verdict.new):
        return verdict
    note = f"{counted(len(verdict.new) - len(kept), 'new finding')} in tests that were written before their code"
    return structs.replace(verdict, new=kept, notes=(*verdict.notes, note))


def report_of(planned: PlannedChecker, verdict: CheckerVerdict) -> CheckReport:
    name = planned.name
    if verdict.problem:
        return not_run(verdict.problem, f"make {name} run in the project's environment, and check again")
    if not verdict.is_affected:
        return CheckReport(summary="nothing new: the change touches no file that it reads")
    if crash := verdict.crash:
        summary = f"it works on the base, but not on the change: {crash.problem}"
        remedy = f"run `{_shown(planned.changed_invocations)}`, and undo or mend what keeps it from finishing"
        if crash.timed_out:  # a busy machine may be the cause
            return structs.replace(not_run(summary, remedy), cited=True)
        finding = Finding(code="crash", message=summary, detail=crash.output)
        return CheckReport(summary=summary, findings=(finding,), remedy=remedy)

    notes = list(verdict.notes)
    if suppressions := new_suppressions(planned.checker, planned.versions):
        notes.append(f"{counted(len(suppressions), 'new suppression')}: {listed(suppressions, 10)}")
    report = CheckReport(summary="no findings", notes=tuple(notes), remaining=verdict.remaining)
    if findings := list(_findings(verdict)):
        old = verdict.remaining - len(verdict.new)
        summary = counted(len(findings), "new finding") + (f", beside {old:,} that the base had" if old else "")
        report = structs.replace(report, summary=summary, findings=tuple(findings[:_MOST_FINDINGS]))
    elif verdict.comments:
        return structs.replace(
            report,
            summary="a file-wide comment now demands less",
            findings=tuple(_finding(found) for found in verdict.comments),
            remedy="accept that, or have the comment put back as it was",
            on_fail=Outcome.ESCALATE,
        )
    elif verdict.remaining:
        return structs.replace(report, summary=f"nothing new; {counted(verdict.remaining, 'finding')} left")
    if verdict.new or verdict.ignored:
        remedy = f"fix what `{_shown(planned.invocations)}` finds"
        how = ", with the file-wide comments as they were" if verdict.ignored else ""
        return structs.replace(report, remedy=remedy + how)
    where = f" in {listed(verdict.settings)}" if verdict.settings else ""
    remedy = f"accept the new settings of {name}{where}, or have them put back and the findings fixed"
    return structs.replace(report, remedy=remedy, on_fail=Outcome.ESCALATE) if findings else report


def _findings(verdict: CheckerVerdict) -> Iterator[Finding]:
    groups: dict[str, Sequence[Diagnostic]] = {
        "": verdict.new,
        "hidden by a changed file-wide comment: ": verdict.ignored,
        "hidden by the change's settings: ": verdict.hidden,
    }
    for prefix, diagnostics in groups.items():
        yield from (_finding(found, prefix) for found in diagnostics)


def _finding(found: Diagnostic, prefix: str = "") -> Finding:
    message = prefix + found.message + (f" [{found.code}]" if found.code else "")
    return Finding(code=found.code or "finding", message=message, path=found.path, line=found.line)


def _shown(invocations: Sequence[Invocation]) -> str:
    lines = []
    for invocation in invocations:
        line = (
            invocation.program if invocation.is_shell_line else shlex.join((invocation.program, *invocation.arguments))
        )
        lines.append(line if invocation.folder == "." else f"(cd {shlex.quote(invocation.folder)} && {line})")
    return "; ".join(lines)
