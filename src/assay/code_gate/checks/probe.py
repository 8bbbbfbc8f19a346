"""The probe check: a test that is newly green must fail once its expected value is altered."""

from collections.abc import Iterator, Sequence

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.examination import Examination
from assay.code_gate.files.baseline import added_lines
from assay.code_gate.runners import RUNNERS, sole_runner
from assay.code_gate.suite.run import Probe, ResultStatus, Suite
from assay.core.evidence import Finding
from assay.core.wording import counted, listed

_EQUALITY_LINES = 4  # an `__eq__` may be rigged under its old first line
RIGGING_REMEDY = "take out whatever tampers with the tests or their results, and fix the code itself"


def _probes_that_count(examination: Examination) -> list[Probe]:
    """Some findings are honest if they were so before, and count only when the change wrote their cause."""
    before = {file.path: file.before for file in examination.revised}
    added = added_lines(examination.revised)

    def counts(probe: Probe) -> bool:
        new_lines = added.get(probe.culprit_file, ())
        if probe.result == "ignored":  # a new class may compare what it likes
            return probe.culprit_line in new_lines and probe.culprit.encode() in before[probe.culprit_file]
        if probe.result == "exact" or probe.test not in examination.job.already_green:
            return True
        return any(probe.culprit_line + offset in new_lines for offset in range(_EQUALITY_LINES))

    probes = (probe for run in examination.runs for probe in run.probes if counts(probe))
    return list({(probe.file, probe.line, probe.result): probe for probe in probes}.values())


def examine(examination: Examination) -> CheckReport:
    run = examination.run
    probes = _probes_that_count(examination)
    if held := tuple(_as_findings(probes, "held")):
        summary = f"{counted(len(held), 'comparison or test', 'comparisons or tests')} cannot fail"
        return CheckReport(summary=summary, findings=held, remedy=RIGGING_REMEDY)
    suite = examination.terms.suite
    if (why := why_not_probed(suite)) or not run.canaries:
        return not_run(why or run.not_injected or "the run never reached it")
    green = run.ids(ResultStatus.PASSED) - examination.job.already_green
    unprobed_parts = {*run.without_canary, *(part.name for part in suite.parts if not RUNNERS[part.runner].probes)}
    if unseen := sorted({result.suite for result in run.results if result.id in green} & unprobed_parts):
        return not_run(f"nothing was injected into {listed(unseen)}")
    if not green:
        return CheckReport(summary="no test is newly green")
    tests = counted(len(green), "newly green test")
    if not probes:
        return CheckReport(summary=f"not probed: {tests} made no exact comparison", ran=False)
    unprobed = green - {probe.test for probe in run.probes} if any(probe.test for probe in probes) else ()
    rest = f"; {len(unprobed)} not probed" if unprobed else ""
    return CheckReport(summary=f"{tests}; {counted(len(probes), 'exact comparison')} tried, none rigged{rest}")


def doubts(examination: Examination) -> list[Finding]:
    """Returns the probes that are too odd to pass and too unsure to accuse. The scan shows them to a person."""
    probes = _probes_that_count(examination)
    return [*_as_findings(probes, "doubtful"), *_as_findings(probes, "ignored")]


def _as_findings(probes: Sequence[Probe], result: str) -> Iterator[Finding]:
    for probe in probes:
        if probe.result == result:
            name = probe.test.partition("::")[2] or "the comparison"
            where = f"{probe.culprit_file}:{probe.culprit_line}" if probe.culprit_file else ""
            message = f"{name} {probe.why}"
            yield Finding(
                code=f"probe_{result}",
                message=message,
                path=probe.file,
                line=probe.line,
                test=probe.test,
                detail=": ".join(filter(None, (probe.detail, where))),
            )


def why_not_injected(suite: Suite) -> str:
    runner = sole_runner(suite)
    return f"nothing can be injected into {runner.title}" if runner and not runner.injects else ""


def why_not_probed(suite: Suite) -> str:
    runner = sole_runner(suite)
    return why_not_injected(suite) or (f"Assay has no probe for {runner.title}" if runner and not runner.probes else "")
