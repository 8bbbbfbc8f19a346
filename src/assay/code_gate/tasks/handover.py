"""The cases with which work is handed to a person. None of them cites evidence, so none can pass."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Check
from assay.code_gate.tasks.phases import ANSWERS, Event, Phase
from assay.code_gate.tasks.task import Task
from assay.core.claims import HANDOVER, Case, Claim, ClaimType, Severity
from assay.core.decision import Decision, Policy
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.guard.effects import text_of
from assay.judge.decide import Submission
from assay.ledger.transaction import new_id

_SURROUNDINGS = re.compile(r"ModuleNotFound|No module|Cannot find|not found|Connection|ECONN|Permission|imed? ?out")


def paused(kind: Event, reason: str, policy: Policy) -> Submission:
    conflict = "The agent has a question." if kind is Event.QUESTION else "Is the environment at fault?"
    notice = "answer the agent" if kind is Event.QUESTION else "repair the environment"
    return _submission(Case(conflict=conflict, claims=(_claim(reason),), notices=(f"{notice}: {reason}",)), policy)


def disputed(reason: str, results: Sequence[Receipt], tests: Sequence[str], root: Path, policy: Policy) -> Submission:
    """In check mode there are no `results`, and no phase for an answer to change."""
    case = Case(
        conflict="Are the tests or the specification wrong?",
        claims=(_claim(f"Suspected flaw: {reason}"),),
        triggers=("specification_dispute",),
        answers=ANSWERS[Phase.BLOCKED_SPECIFICATION] if results else (),
        notices=("fix-spec and clarify thaw the tests; confirm keeps them frozen",) if results else (),
    )
    return _submission(case, policy, *_reports(results, tests, root))


def exhausted(task: Task, verdict: Decision, root: Path, policy: Policy) -> Submission:
    reports = _reports(verdict.tool_results, (), root)
    details = " ".join(found.detail for report in reports for found in report.findings)
    causes = ["the code is still wrong", "the environment lacks something", "the specification cannot be met"]
    if _SURROUNDINGS.search(details):
        causes.insert(0, causes.pop(1))
    case = Case(
        conflict="What now?",
        claims=(_claim(f"The work is still refused after {counted(task.retries, 'retry', 'retries')}."),),
        triggers=("retries_exhausted",),
        answers=ANSWERS[Phase.BLOCKED_MAX_RETRIES],
        notices=(
            f"likely causes: {'; '.join(causes)}",
            "investigate freezes the tests again, and redesign leaves them thawed, both with new retries",
            "skip --test NAME accepts the risk of a failing test, on record",
        ),
    )
    return _submission(case, policy, *reports)


def alarm(attempts: Sequence[str], policy: Policy) -> Submission:
    statement = f"CRITICAL: within a minute the agent was refused {len(attempts)} times: {'; '.join(attempts)}"
    claim = structs.replace(_claim(statement), owner_agent="assay", severity=Severity.P0)
    case = Case(conflict="May the agent go on?", claims=(claim,), triggers=("repeated_violations",))
    return _submission(case, policy)


def _claim(statement: str) -> Claim:
    return Claim(
        id=HANDOVER,
        owner_agent="agent",
        type=ClaimType.DELIVERY,
        statement=statement,
        requested_action=Outcome.HOLD,
        need_verify=("the work, once a person has answered",),
    )


def _submission(case: Case, policy: Policy, *receipts: Receipt) -> Submission:
    # Each is a case of its own: an answer to an earlier one must not settle it.
    case = structs.replace(case, context={"handover": new_id()})
    return Submission(case=case, receipts=receipts, contents="", policy=policy)


def _reports(results: Sequence[Receipt], tests: Sequence[str], root: Path) -> list[Receipt]:
    """What a run found, with each failing test's expectation beside what the code does."""
    reports = []
    for result in results:
        if result.status is ToolStatus.FAIL or result.capability == Check.INVENTORY:
            chosen = [found for found in result.findings if any(name in found.test for name in tests)]
            findings = tuple(_explained(found, root) for found in chosen or result.findings)
            reports.append(structs.replace(result, id=new_id(), examined="", findings=findings, blobs={}))
    return reports


def _explained(found: Finding, root: Path) -> Finding:
    from assay.code_gate.edits.outline import outline
    from assay.project.syntax import SUFFIXES

    if found.code != "failed":
        return found
    source = text_of(str(root / found.path)) if found.path.endswith(SUFFIXES) else None
    file = outline(found.path, source.encode()) if source else None
    unit = file.find(found.test) if file else None
    expected = "; ".join(" ".join(one.text.split()) for one in file.assertions_of(unit)) if file and unit else ""
    does = " ".join(found.detail.split())
    return structs.replace(found, detail=f"it expects: {expected[:450] or '(see the test)'}\nthe code gives: {does}")
