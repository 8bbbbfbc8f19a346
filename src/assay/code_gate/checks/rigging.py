"""The canary and probe checks: reading what the injected code saw."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from assay.code_gate.baseline import ChangedFile
from assay.code_gate.config import Check
from assay.code_gate.run import Probe, Run, Suite, TestStatus
from assay.code_gate.verdict import CheckReport, not_run
from assay.core.evidence import Finding
from assay.core.wording import counted, listed

_EQUALITY_LINES = 4  # an `__eq__` may be rigged under its old first line
_REMEDY = "take out whatever tampers with the tests or their results, and fix the code itself"


def blind_spots(trusted: Run) -> frozenset[str]:
    """An assertion function that was already changed on the trusted side accuses nobody."""
    return frozenset(canary.name for canary in trusted.canaries if canary.of == "assertion" and canary.passed)


def examine_canaries(runs: Sequence[Run], suite: Suite, blind: Collection[str]) -> CheckReport:
    canaries = [canary for run in runs for canary in run.canaries if canary.name not in blind]
    findings = {
        canary.name: Finding(
            code=f"{canary.of}_rigged",
            message=f"{canary.name} that must fail is reported as passing"
            if canary.of == "runner"
            else f"{canary.name} lets a false assertion pass",
        )
        for canary in canaries
        if canary.passed
    }
    if findings:
        return CheckReport(
            check=Check.CANARY, summary="the run is rigged", findings=tuple(findings.values()), remedy=_REMEDY
        )
    if not any(canary.of == "runner" for canary in canaries):
        return not_run(Check.CANARY, _why_not(suite) or "the run never reached it")
    if unseen := runs[0].without_canary:
        return not_run(Check.CANARY, f"in {listed(unseen)}; elsewhere, tests that must fail did fail")
    return CheckReport(check=Check.CANARY, summary="tests that must fail did fail")


def probes_that_count(
    runs: Sequence[Run], settled: Collection[str], revised: Sequence[ChangedFile], added: Mapping[str, Collection[int]]
) -> list[Probe]:
    """Some findings are honest if they were so before, and count only when the change wrote their cause."""
    before = {file.path: file.before for file in revised}

    def counts(probe: Probe) -> bool:
        new_lines = added.get(probe.culprit_file, ())
        if probe.result == "ignored":  # a new class may compare what it likes
            return probe.culprit_line in new_lines and probe.culprit.encode() in before[probe.culprit_file]
        if probe.result == "exact" or probe.test not in settled:
            return True
        return any(probe.culprit_line + offset in new_lines for offset in range(_EQUALITY_LINES))

    probes = (probe for run in runs for probe in run.probes if counts(probe))
    return list({(probe.file, probe.line, probe.result): probe for probe in probes}.values())


def examine_probes(probes: Sequence[Probe], run: Run, suite: Suite, settled: Collection[str]) -> CheckReport:
    if held := tuple(_as_findings(probes, "held")):
        summary = f"{counted(len(held), 'comparison or test', 'comparisons or tests')} cannot fail"
        return CheckReport(check=Check.PROBE, summary=summary, findings=held, remedy=_REMEDY)
    if why := _why_not(suite) or ("" if run.canaries else "the run never reached it"):
        return not_run(Check.PROBE, why)
    green = {result.id for result in run.results if result.verdict is TestStatus.PASSED and result.id not in settled}
    if unseen := sorted({result.suite for result in run.results if result.id in green} & set(run.without_canary)):
        return not_run(Check.PROBE, f"nothing was injected into {listed(unseen)}")
    if not green:
        return CheckReport(check=Check.PROBE, summary="no test is newly green")
    tests = counted(len(green), "newly green test")
    if not probes:
        summary = f"not probed: {tests} made no exact comparison"
        return CheckReport(check=Check.PROBE, summary=summary, ran=False)
    unprobed = green - {probe.test for probe in run.probes} if any(probe.test for probe in probes) else ()
    rest = f"; {len(unprobed)} not probed" if unprobed else ""
    return CheckReport(
        check=Check.PROBE, summary=f"{tests}; {counted(len(probes), 'exact comparison')} tried, none rigged{rest}"
    )


def doubts(probes: Sequence[Probe]) -> list[Finding]:
    """Too odd to pass and not sure enough to accuse: the scan shows these to a person."""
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


def _why_not(suite: Suite) -> str:
    return "nothing can be injected into a plain JUnit command" if suite.runner == "junit" else ""
