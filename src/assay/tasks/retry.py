"""A refused stop or round uses one of the task's retries, by the rule in `state.py`."""

from assay.core.decision import Decision
from assay.tasks import handover, state
from assay.tasks.open_task import OpenTask, updating
from assay.tasks.state import Event, StopCaller, Task


def use_a_retry(open_task: OpenTask, refusal: Decision, caller: StopCaller | None = None) -> tuple[Decision, Task]:
    """Returns the refusal; or, with no retry left, the decision that hands the task to a person."""
    with updating(open_task.workspace, open_task.task) as update:
        task = state.refused(update.task, caller)
        if task is None:
            case = handover.exhausted(update.task, refusal, open_task.project.root, open_task.terms.policy)
            refusal = open_task.workspace.decide(update.transaction, case)
            update.move(state.exhausted(update.task, refusal.id), Event.EXHAUST, f"decision {refusal.id}")
        elif task.retries > update.task.retries:
            update.move(task, Event.FAIL, f"retry {task.retries} of {task.max_retries}, after decision {refusal.id}")
        else:
            update.task = task
    return refusal, update.task
