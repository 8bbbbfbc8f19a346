"""The states of a case. A move that is not in the table is refused."""

from enum import StrEnum
from functools import cache

from assay.core.errors import RefusedError
from assay.core.outcome import Outcome


class State(StrEnum):
    PROPOSED = "proposed"
    EVIDENCE_REQUIRED = "evidence_required"
    TOOL_CHECK = "tool_check"
    ACCEPTED = "accepted"
    PLANNED = "planned"
    EXECUTED = "executed"
    REVIEWED = "reviewed"
    COMPLETED = "completed"
    REJECTED = "rejected"
    REVISE = "revise"
    NEED_VERIFY = "need_verify"
    HOLD = "hold"
    HUMAN_ESCALATION = "human_escalation"


MOVES = {
    State.PROPOSED: (State.EVIDENCE_REQUIRED,),
    State.EVIDENCE_REQUIRED: (State.TOOL_CHECK,),
    State.TOOL_CHECK: (State.ACCEPTED, State.REJECTED, State.NEED_VERIFY),
    State.ACCEPTED: (State.PLANNED,),
    State.PLANNED: (State.EXECUTED,),
    State.EXECUTED: (State.REVIEWED,),
    State.REVIEWED: (State.COMPLETED, State.REJECTED),
    State.COMPLETED: (),
    State.REJECTED: (State.REVISE,),
    State.REVISE: (State.EVIDENCE_REQUIRED,),
    State.NEED_VERIFY: (State.HOLD,),
    State.HOLD: (State.EVIDENCE_REQUIRED,),
    State.HUMAN_ESCALATION: (State.ACCEPTED, State.REJECTED),
}

# The moves that each outcome makes from `tool_check`.
ROUTES = {
    Outcome.PROCEED: (State.ACCEPTED,),
    Outcome.HOLD: (State.NEED_VERIFY, State.HOLD),
    Outcome.ESCALATE: (State.HUMAN_ESCALATION,),
    Outcome.REDUCE: (State.REJECTED, State.REVISE),
    Outcome.REVISE: (State.REJECTED, State.REVISE),
    Outcome.STOP: (State.REJECTED,),
}


def advance(state: State, to: State) -> State:
    """Makes one move. A person can be called from anywhere."""
    if to is not State.HUMAN_ESCALATION and to not in MOVES[state]:
        allowed = ", ".join((*MOVES[state], State.HUMAN_ESCALATION))
        raise RefusedError(f"a case cannot move from {state} to {to}", f"it can move to: {allowed}")
    return to


@cache
def state_after(outcome: Outcome) -> State:
    state = State.TOOL_CHECK
    for step in ROUTES[outcome]:
        state = advance(state, step)
    return state
