"""`assay triage` is the agent's honest way out when the tests do not pass."""

from collections.abc import Sequence

from msgspec import structs

from assay.core.errors import AssayError
from assay.guard.state_folders import TRIAGE_NOTE, leave_note
from assay.guard.supervision import supervised
from assay.judge.answers import require_a_reason
from assay.ledger.blobs import redact
from assay.project.process import Progress, silent
from assay.project.root import Directory
from assay.tasks import handover, state, turns
from assay.tasks.open_task import OpenTask, open_task_at, task_at
from assay.tasks.state import TRIAGE, Event, Phase, Task, phase_after
from assay.tasks.status import UNDER_RUN, Status, status_of
from assay.tasks.verify import unchanged_verdict


def triage(
    kind: str, directory: Directory = ".", *, reason: str, tests: Sequence[str] = (), progress: Progress = silent
) -> Status:
    """Say why the tests do not pass: `code`, `environment`, `question`, `test-data` or `spec`."""
    if kind not in TRIAGE:
        raise AssayError(f"{kind!r} is no kind of triage", f"choose one of: {', '.join(TRIAGE)}")
    require_a_reason(reason)
    event = Event(kind)
    reason = redact(reason)
    if marker := supervised(directory):
        leave_note(marker.state, TRIAGE_NOTE, {"task": marker.task, "kind": kind, "reason": reason, "tests": tests})
        return Status(
            phase=marker.phase, frozen=marker.is_frozen, task=marker.task, waiting_for="agent", next=UNDER_RUN
        )
    with task_at(directory) as (workspace, task):
        if not (task and task.is_open) and turns.is_guarded(workspace.project):
            decision = turns.hand_over(workspace, event, reason)
            if decision is None:
                return status_of(workspace, task)
            shown = {
                "last_decision": decision.id,
                "last_outcome": decision.decision,
                "next": f"assay show {decision.id}",
            }
            return structs.replace(status_of(workspace, task), waiting_for="person", **shown)
    with open_task_at(directory) as open_task:
        return status_of(open_task.workspace, apply(open_task, event, reason, tests, progress))


def decision_for_a_person(kind: str, status: Status) -> str | None:
    """Returns the id of the decision that a triage has left for a person to answer, if there is one."""
    agent_goes_on = kind == Event.CODE or (kind == Event.TEST_DATA and status.phase == Phase.FIXING_TESTS)
    return None if agent_goes_on else status.last_decision


def pauses_the_run(kind: str, directory: Directory) -> bool:
    """Under `assay run` a triage is only a request, so there is no decision yet."""
    return kind not in (Event.CODE, Event.TEST_DATA) and supervised(directory) is not None


def apply(open_task: OpenTask, event: Event, reason: str, tests: Sequence[str], progress: Progress) -> Task:
    workspace = open_task.workspace
    policy = open_task.terms.policy
    phase = phase_after(open_task.task, event)
    case = handover.paused(event, reason, policy) if event in (Event.ENVIRONMENT, Event.QUESTION) else None
    if phase is Phase.BLOCKED_SPECIFICATION:
        with open_task.working_tree() as tree:
            # The run is for the report alone. It decides nothing, so the dispute stands even if the tests pass.
            unchanged = unchanged_verdict(open_task, tree)
            results = tree.gather(progress).submission.receipts if unchanged is None else unchanged.tool_results
        case = handover.disputed(reason, results, tests, workspace.project.root, policy)
    with open_task.transaction() as update:
        waiting = workspace.decide(update.transaction, case).id if case else None
        update.move(state.triaged(update.task, event, waiting), event, reason)
    return update.task
