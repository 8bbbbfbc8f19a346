"""The agent's honest way out."""

from collections.abc import Sequence

from msgspec import structs

from assay.api.code import turns
from assay.api.code.standing import UNDER_RUN, Status, status_of
from assay.api.code.tasks import OpenTask, open_task_at, task_at, updating
from assay.api.code.verdicts import look, standing_verdict
from assay.api.preconditions import require_a_reason, supervised
from assay.api.workspace import Directory
from assay.code_gate.tasks import handover
from assay.code_gate.tasks.phases import TRIAGE, Event, Phase
from assay.code_gate.tasks.task import Task, phase_after
from assay.core.errors import AssayError
from assay.guard import spool
from assay.ledger.blobs import redact
from assay.project.process import Progress, silent


def triage(
    kind: str, directory: Directory = ".", *, reason: str, tests: Sequence[str] = (), progress: Progress = silent
) -> Status:
    """Say why the tests do not pass: `code`, `environment`, `question`, `test-data` or `spec`."""
    if kind not in TRIAGE:
        raise AssayError(f"{kind!r} is no kind of triage", f"choose one of: {', '.join(TRIAGE)}")
    require_a_reason(reason)
    event, reason = Event(kind), redact(reason)
    if marker := supervised(directory):
        spool.leave_note(
            marker.state, spool.TRIAGE, {"task": marker.task, "kind": kind, "reason": reason, "tests": tests}
        )
        return Status(
            phase=marker.phase, frozen=marker.is_frozen, task=marker.task, waiting_for="agent", next=UNDER_RUN
        )
    with task_at(directory) as (workspace, task):
        if not (task and task.is_open) and turns.is_guarded(workspace.project):
            decision = turns.excuse(workspace, event, reason)
            if decision is None:
                return status_of(workspace, task)
            shown = {
                "last_decision": decision.id,
                "last_outcome": decision.decision,
                "next": f"assay show {decision.id}",
            }
            return structs.replace(status_of(workspace, task), waiting_for="person", **shown)
    with open_task_at(directory) as held:
        return status_of(held.workspace, apply(held, event, reason, tests, progress))


def apply(held: OpenTask, event: Event, reason: str, tests: Sequence[str], progress: Progress) -> Task:
    workspace, policy = held.workspace, held.terms.policy
    phase = phase_after(held.task, event)
    case = handover.paused(event, reason, policy) if event in (Event.ENVIRONMENT, Event.QUESTION) else None
    if phase is Phase.BLOCKED_SPECIFICATION:
        with look(held) as now:
            # The run is for the report alone. It decides nothing, so the dispute stands even if the tests pass.
            standing = standing_verdict(held, now)
            results = now.gather(progress).submission.receipts if standing is None else standing.tool_results
        case = handover.disputed(reason, results, tests, workspace.project.root, policy)
    with updating(workspace, held.task) as change:
        waiting = workspace.decide(change.transaction, case).id if case else None
        change.move(event, reason, waiting=waiting, excused=None)
    return change.task
