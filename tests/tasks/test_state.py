"""The rules by which a task changes, with no repository and no run."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.core.errors import RefusedError
from assay.tasks import state
from assay.tasks.state import Event, Phase, StopCaller, Task, Turn

SOURCE = Path(assay.__file__).parent
OWN_HOOK = StopCaller("copilot", "session", via="copilot")
SECOND_HOOK = StopCaller("copilot", "session", via="claude")


def frozen_task(max_retries=2):
    return Task(id="t", phase=Phase.FROZEN, opened=datetime.now(UTC), terms="digest", max_retries=max_retries)


@given(allowed=st.integers(0, 5), callers=st.lists(st.sampled_from([OWN_HOOK, SECOND_HOOK, None]), max_size=20))
def test_a_task_and_a_turn_run_out_of_retries_at_the_same_stop(allowed, callers):
    task = frozen_task(allowed)
    turn = Turn(start="snapshot")
    for caller in callers:
        task = state.refused(task, caller)
        turn = state.use_retry(turn, allowed, caller)
        assert (task is None) == (turn is None)
        if task is None:
            break
        assert task.retries == turn.retries <= allowed


@pytest.mark.parametrize("allowed", [0, 1, 5])
def test_each_refusal_uses_one_retry_until_none_is_left(allowed):
    task = frozen_task(allowed)
    for used in range(1, allowed + 1):
        task = state.refused(task, OWN_HOOK)
        assert task.retries == used
        assert task.phase is Phase.FAILURE_ANALYSIS
    assert state.refused(task, OWN_HOOK) is None


def test_a_stop_that_arrives_through_two_hooks_uses_one_retry():
    task = state.refused(state.refused(frozen_task(), OWN_HOOK), SECOND_HOOK)
    assert task.retries == 1
    assert state.refused(task, SECOND_HOOK).retries == 2


@pytest.mark.parametrize(("choice", "retries"), [(Event.INVESTIGATE, 0), (Event.REDESIGN, 0), (Event.SKIP, 1)])
def test_only_a_persons_answer_unblocks_a_task_with_no_retry_left(choice, retries):
    blocked = state.exhausted(state.refused(frozen_task(1), None), "handover")
    with pytest.raises(RefusedError, match="waits for a person"):
        state.triaged(blocked, Event.TEST_DATA, None)
    task = state.answered(blocked, choice, ["a"])
    assert task.retries == retries
    assert task.waiting is None
    assert task.accepted == ("a",)


def test_no_other_module_changes_a_task():
    changes_a_task = re.compile(r"replace\(\s*(?:\w+\.)?task\b|\bTask\(")
    sources = {path: text for path in SOURCE.rglob("*.py") if "assay.tasks" in (text := path.read_text("utf-8"))}
    assert len(sources) > 10
    assert [path for path, text in sources.items() if changes_a_task.search(text)] == []
    assert changes_a_task.search((SOURCE / "tasks/state.py").read_text("utf-8"))
