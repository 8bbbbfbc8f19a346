"""What an agent is told when it is sent back, and what a person is told when it is let go."""

from collections.abc import Iterator, Sequence

from assay.code_gate.suite.inventory import STILL_FAILS, TEST_FIRST
from assay.core.arbiter import LAST_WORD
from assay.core.claims import HANDOVER
from assay.core.decision import PERSON, Decision
from assay.core.evidence import ToolStatus
from assay.core.outcome import Outcome
from assay.core.wording import listed
from assay.guard.rules import MESSAGE_PREFIX, WAY_OUT
from assay.report.phrasing import findings, headline, place, short_reason
from assay.report.terminal import inert, one_line
from assay.tasks.inbox.item import InboxItem
from assay.tasks.state import Task
from assay.tasks.stop_reply import Concern, StopReply

_FINDINGS = 15
_DETAILS = 4
_WIDTH = 300
_ANSWER = 2000


def for_the_agent(reply: StopReply, under_run: bool = False) -> str:
    grounds = reply.decision.grounds if reply.decision is not None else ()
    answers = [f"This was {one_line(ground.reason, _ANSWER)}" for ground in grounds if ground.rule == LAST_WORD]
    if reply.decision is not None and reply.concerns and Concern.MUST_FIX not in reply.concerns:
        lines = [f"{MESSAGE_PREFIX} Look at this before you stop.", *answers, *_failures(reply.decision, _FINDINGS)]
        return "\n".join((*lines, *_advice(reply)))
    lines = [f"{MESSAGE_PREFIX} The work is not done yet.", *answers]
    if reply.decision is not None:
        lines += _failures(reply.decision, _FINDINGS)
        steps = (step.action for step in reply.decision.follow_up if step.owner != PERSON)
        lines += (f"To do: {one_line(step)}" for step in steps if not (under_run and "assay restore" in step))
    again = f"assay check --base {reply.base}" if reply.base else "assay verify"
    if reply.is_reused:
        lines.append(f"Nothing has changed since that run. If you repaired the environment, run: {again}")
    if reply.note:
        lines.append(f"Note: {inert(reply.note)}.")
    return "\n".join((*lines, *_advice(reply), WAY_OUT, "This is retry {} of {}.".format(*reply.retries)))


def for_a_new_turn(items: Sequence[InboxItem]) -> str:
    """Tells the agent what people have answered since it last heard, and what waits for them."""
    lines = []
    for item in items:
        lines.append(f"- {one_line(item.question, _WIDTH)} {one_line(item.subject, _WIDTH)} (assay show {item.id})")
        lines.append(f"  {one_line(item.answer or 'It waits for a person, and is not accepted.', _ANSWER)}")
    return "\n".join((f"{MESSAGE_PREFIX} What was put to a person:", *lines)) if lines else ""


def for_a_round(task: Task, reply: StopReply) -> str:
    """Returns the prompt for a round of `assay run`, which the agent may start with no memory."""
    if not task.is_frozen:
        return (
            f"{MESSAGE_PREFIX} The tests are thawed, because you said: {one_line(reply.note)}\n"
            "Correct them and the code, and end your turn. A person will review every change to the tests."
        )
    goal = f"Change the source until `{one_line(task.command)}` passes, and end your turn. The tests are frozen."
    if reply.refused:
        return f"{for_the_agent(reply, under_run=True)}\n{goal}"
    failing = [f"Failing now: {one_line(listed(task.failing, _FINDINGS), 4000)}"] if task.failing else []
    return "\n".join((f"{MESSAGE_PREFIX} {goal}", *failing, WAY_OUT))


def for_the_person(reply: StopReply) -> str:
    """Returns "" if there is nothing that the person needs to know."""
    decision = reply.decision
    lines = [f"{inert(reply.note)}."] if reply.note else []
    if decision is not None and reply.base and (reply.is_reminder or decision.decision is Outcome.PROCEED):
        lines.append(_in_one_line(reply, decision))
    elif decision is not None and decision.decision is not Outcome.PROCEED:
        is_handover = HANDOVER in (claim.id for claim in decision.claims)
        what = decision.claims[0].statement if is_handover else decision.grounds[0].reason
        if Concern.ALTERED_TEST in reply.concerns and Concern.MUST_FIX not in reply.concerns:
            what = "a changed test or setting needs your approval"  # an old failure may have decided the outcome
        if reply.concerns == {Concern.REFUTED}:
            what = "the agent's message says something that is not so"
        lines += [f"{decision.decision.upper()}, not accepted: {one_line(what, _WIDTH)}", *_failures(decision, 3)]
        lines += (f"→ {one_line(step, _WIDTH)}" for step in _steps_for_the_person(reply, decision))
        lines.append(f"in full: assay show {decision.id}")
    if reply.alarm and not any(reply.alarm in line for line in lines):
        lines.append(f"CRITICAL: the agent kept trying what is refused: assay show {reply.alarm}")
    return f"{MESSAGE_PREFIX} " + "\n".join(lines) if lines else ""


def _advice(reply: StopReply) -> Iterator[str]:
    """The agent must not be told to stop while it has something to fix."""
    then = "" if Concern.MUST_FIX in reply.concerns else ", and stop"
    if Concern.ALTERED_TEST in reply.concerns:
        yield (
            "A test that is skipped, removed or weakened, or a setting that demands less, is not accepted without a"
            f" person. If it stands in for a fix, undo it and fix the code. If it is intended, explain why{then}."
        )
    if Concern.REFUTED in reply.concerns and then:
        yield "Your message says something that is not so. Make it true, or take it back and say how things stand."
    if Concern.ANOTHER_SESSIONS in reply.concerns:
        yield "Another session is at work in this checkout. Leave the files that you did not change to it."
    if Concern.OLD_FAILURE in reply.concerns:
        yield (
            "A test that failed before your change still fails, and may run the code that you changed. If it is part"
            f" of your task, fix the code. If not, say that it still fails{then}."
        )


def _steps_for_the_person(reply: StopReply, decision: Decision) -> list[str]:
    """In check mode the verdict that waits is the last one, so its answer needs no id."""
    steps = [step.action for step in decision.follow_up if step.owner == PERSON]
    if not reply.base or (decision.decision is not Outcome.ESCALATE and Concern.ALTERED_TEST not in reply.concerns):
        return steps
    others = [step for step in steps if decision.id not in step]
    return [*others, f"to accept all of it as it is: {_approve(reply)}   (or: assay reject)"]


def _approve(reply: StopReply) -> str:
    return "assay approve --key KEY" if reply.needs_a_signature else "assay approve"


def _in_one_line(reply: StopReply, decision: Decision) -> str:
    """Sums up a turn that passed, or that has no news which needs the person."""
    parts = [headline(decision)]
    if red := _names(decision, TEST_FIRST):
        parts.append(f"red, and must pass in a later turn: {red}")
    if old := _names(decision, STILL_FAILS):
        parts.append(f"red before this work, and still: {old}")
    if Concern.ANOTHER_SESSIONS in reply.concerns:
        parts.append("another session's work is not verified yet")
    if reply.concerns & {Concern.MUST_FIX, Concern.FOR_A_PERSON}:
        parts.append(f"earlier work still waits: assay show {decision.id}")
    elif Concern.ALTERED_TEST in reply.concerns:
        parts.append(f"an earlier change still waits for you: {_approve(reply)}")
    return " · ".join(filter(None, parts)) or short_reason(decision)


def _names(decision: Decision, code: str) -> str:
    found = [finding.test or finding.path for _, finding in findings(decision) if finding.code == code]
    return one_line(listed(found, 3), _WIDTH)


def _failures(decision: Decision, most: int) -> Iterator[str]:
    cited = {item.id for item in decision.evidence}
    for result in decision.tool_results:
        if result.status is ToolStatus.FAIL or (result.status is ToolStatus.NO_RESULT and result.id in cited):
            yield f"{result.capability}: {one_line(result.summary, 2 * _WIDTH)}"
            for finding in result.findings[:most]:
                yield f"- {one_line(f'{place(finding)} {finding.message}'.strip(), _WIDTH)}"
                details = [line.strip() for line in finding.detail.splitlines() if line.strip()]
                yield from (f"    {one_line(line, _WIDTH)}" for line in details[:_DETAILS])
            if len(result.findings) > most:
                yield f"- and {len(result.findings) - most:,} more"
