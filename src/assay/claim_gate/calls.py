"""Calling a capability, and making the receipt."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities import adapters, contract, scans
from assay.claim_gate.capabilities.capability import DECLARED, Capability
from assay.claim_gate.capabilities.tooling import Tooling
from assay.claim_gate.capabilities.watched import WatchedFiles, look_at
from assay.core.digest import digest_of
from assay.core.errors import AssayError, NoResultError
from assay.core.evidence import Receipt, ToolStatus
from assay.ledger.transaction import new_id
from assay.project.files import relative_name
from assay.project.globs import matching
from assay.project.process import Progress
from assay.project.root import Project

MAX_INPUT = 1 << 20


def refusal(name: str, capability: Capability, agent: str, skill: str | None) -> str:
    """Why this agent may not call it, or nothing."""
    if capability.owner_agents and agent not in capability.owner_agents:
        return f"{agent} may not call {name}, which is for {', '.join(capability.owner_agents)}"
    if capability.allowed_skills and skill not in capability.allowed_skills:
        return f"{name} may be called only from one of these skills: {', '.join(capability.allowed_skills)}"
    return ""


def check_input(project: Project, name: str, capability: Capability, given: dict[str, Any]) -> None:
    if len(msgspec.json.encode(given)) > MAX_INPUT:
        raise AssayError(f"the input for {name} is larger than {MAX_INPUT >> 20} MiB", "put the data in a file")
    contract.check_input(name, capability, given)
    for key in (*capability.watch_input, *capability.tool_input):
        if isinstance(file := given.get(key), str):
            relative_name(project.root, file)  # which refuses one outside the project


class CapabilityCall(Struct, frozen=True):
    name: str
    capability: Capability
    given: dict[str, Any]
    caller: str


def make_calls(
    baseline: CaseBaseline, calls: Sequence[CapabilityCall], progress: Progress, on_failure: Callable[[Receipt], None]
) -> list[tuple[Receipt, str]]:
    """Whatever a tool does, there is a receipt. Each comes with what the tool printed besides its result.

    All are bound to the project as it was before the first, so that one tool's log does not make another's run stale.
    `on_failure` hears of a failure at once, so that interrupting a later tool does not lose it.
    """
    looks = [look_at(baseline, call.capability, call.given) for call in calls]
    made = []
    for call, before in zip(calls, looks, strict=True):
        progress(f"running {call.name}")
        receipt, printed = _make(baseline, call, before)
        made.append((receipt, printed))
        if receipt.status is ToolStatus.FAIL:
            on_failure(receipt)
    for at, (call, before) in enumerate(zip(calls, looks, strict=True)):
        wrote: tuple[str, ...] = ()
        if call.capability.watch is None:
            before, wrote = before.allowing_output(look_at(baseline, call.capability, call.given), baseline.project)
        examined = before.digest(call.capability, wrote)
        made[at] = structs.replace(made[at][0], examined=examined, wrote=wrote), made[at][1]
    return made


def _make(baseline: CaseBaseline, call: CapabilityCall, watched: WatchedFiles) -> tuple[Receipt, str]:
    capability = call.capability
    report = adapters.AdapterResult(None)
    tooling = Tooling(capability, call.given, baseline)
    tool_digest = tooling.digest
    compared_with = ""
    try:
        if capability.applies_when and contract.evaluate(capability.applies_when, call.given) is not True:
            raise NoResultError(f"it applies only when {capability.applies_when}", "use a capability that covers this")
        wanted = capability.with_files or capability.watch
        files = sorted(watched.digests)
        files = matching(capability.with_files, files, "with_files") if capability.with_files else files
        if not files and wanted != () and capability.adapter != DECLARED:
            remedy = "cite another capability, or correct this one's watch"
            raise NoResultError(f"it has nothing to examine: no file matches {', '.join(wanted or '*')}", remedy)
        request = adapters.AdapterRequest(
            capability, call.given, baseline.root, baseline.commit, files, tooling.newest(watched)
        )
        whole = adapters.call(request)
        report = scans.without_old_findings(whole, request, baseline)
        compared_with = "" if report is whole else baseline.commit or ""
        report = structs.replace(report, output=contract.with_extracts(capability, report.output))
        judged = contract.judge(capability, report.output, report.passed)
        if judged.status is ToolStatus.PASS and (why := scans.unread(capability, tooling, baseline, watched.digests)):
            raise NoResultError(why, scans.NOT_READ_REMEDY)
        remedy = "" if judged.status is ToolStatus.PASS else f"put right what {call.name} found, and call it again"
    except NoResultError as error:
        judged = contract.Judgement(ToolStatus.NO_RESULT, error.message)
        remedy = error.remedy
    receipt = Receipt(
        id=new_id(),
        capability=call.name,
        version=capability.version,
        claim_types=capability.claim_types,
        input=call.given,
        examined="",
        status=judged.status,
        summary="; ".join(filter(None, (report.summary, judged.summary))),
        on_fail=judged.on_fail,
        findings=report.findings,
        remedy=remedy,
        caller=call.caller,
        definition=capability.digest,
        given=digest_of(call.given),
        tool_digest=tool_digest,
        base=compared_with,
        applicability=capability.applies_when or "any input that fits its schema",
        output=report.output,
    )
    return receipt, report.printed
