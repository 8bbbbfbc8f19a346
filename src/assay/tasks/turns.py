"""Check mode: each turn of an agent is judged against the last files that were accepted, or that a person made."""

import contextlib
import time
from collections.abc import Iterator

from msgspec import Struct, json, structs

from assay.code_gate.accepted.acceptance import Acceptance
from assay.code_gate.accepted.history import LAST_ACCEPTED, TurnFiles
from assay.code_gate.check import CheckOptions, evidence_since_accepted, hold_unjudged, judge_since_accepted
from assay.code_gate.config import CodeConfig, GuardConfig, read_settings
from assay.code_gate.message.claims import answers, refutes_a_statement
from assay.code_gate.message.message import Message
from assay.code_gate.suite import last_results
from assay.code_gate.suite.run import ResultStatus
from assay.core.arbiter import LAST_WORD
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.core.wording import listed
from assay.guard.check_mode import HANDOVER
from assay.guard.state_folders import write_atomically
from assay.guard.supervision import supervised
from assay.judge.answers import is_answered, still_stands
from assay.judge.caller import projects_at
from assay.judge.workspace import Workspace, workspace_of
from assay.project.config import CONFIG_FILE, parse_config, read_config
from assay.project.root import Directory, Project
from assay.tasks import handover
from assay.tasks.inbox.local import leave_waiting
from assay.tasks.record_stamps import record_stamps
from assay.tasks.state import Event, StopCaller, Turn, use_retry
from assay.tasks.stop_findings import StopFindings
from assay.tasks.stop_reply import Concern, Deadline, OutOfTimeError, StopReply, statements_at_a_stop, too_slow
from assay.tasks.task_store import read_task
from assay.tasks.waiting import needs_a_signature


class _Stop(Struct, frozen=True):
    deadline: Deadline
    message: Message
    has_worked: bool
    is_in_a_turn: bool
    is_echo: bool  # a second copy of the hook brings the stop that the first has refused

    @property
    def options(self) -> CheckOptions:
        deadline = self.deadline
        return CheckOptions(progress=deadline.watch, message=self.message, is_a_stop=True, arrived=deadline.began)

    @property
    def is_repeated(self) -> bool:
        """Says whether a second copy of the hook brings a stop that the first has let through."""
        return not (self.is_in_a_turn or self.has_worked)


def is_guarded(project: Project) -> bool:
    if project.repository is None:
        return False
    return TurnFiles(project).history() is not None or read_config(project.root, CodeConfig).guard.mode == "check"


def begin(directory: Directory, session: str, *, is_visit: bool = False) -> None:
    """`is_visit` says that the session's turn began in another worktree, so this one's files may be its work too."""
    with _turns_at(directory) as (workspace, files):
        if files is None:
            return
        acceptance = Acceptance(workspace, files, trust_working_tree=not is_visit)
        turn = files.turn(session, Turn)
        # A prompt may come in the middle of the work, as after an interruption.
        if files.sessions.has_calls() or (turn and turn.retries):
            _note_a_new_task(acceptance)
            turn = _after_arrivals(acceptance, turn)
        else:
            turn = None
            if acceptance.history.seen_at:
                acceptance.accept_persons_edits()
        if not (is_visit or acceptance.has_unaccepted_changes or _accepted_guard(acceptance).mode == "check"):
            acceptance.forget()
            return
        acceptance.note_session(session)
        acceptance.save()
        start = acceptance.history.accepted if is_visit else acceptance.now
        files.save_turn(session, turn or Turn(start=start, began=time.time()))
        files.sessions.clear_calls(session)
        (files.folder / HANDOVER).unlink(missing_ok=True)
        if not is_visit:
            record_stamps(acceptance)


def hand_over(workspace: Workspace, kind: Event, reason: str) -> Decision | None:
    """Nothing is frozen, so only the kinds that need a person have anything to do."""
    if kind is Event.CODE:
        return None
    project = workspace.project
    policy = read_settings(workspace.project.root).policy
    is_pause = kind in (Event.ENVIRONMENT, Event.QUESTION)
    case = (
        handover.paused(kind, reason, policy) if is_pause else handover.disputed(reason, (), (), project.root, policy)
    )
    files = TurnFiles(project)
    with files.exclusively(), workspace.transaction() as transaction:
        decision = workspace.decide(transaction, case)
        write_atomically(str(files.folder / HANDOVER), decision.id.encode())
    return decision


def on_stop(
    directory: Directory, caller: StopCaller, deadline: Deadline, can_refuse: bool, said: str = ""
) -> StopReply:
    """`said` is the agent's closing message."""
    with _turns_at(directory) as (workspace, files):
        if files is None or not is_guarded(workspace.project):
            return StopReply()
        turn = files.turn(caller.session, Turn)
        began = turn.began if turn else 0
        acceptance = Acceptance(workspace, files)
        turn = _after_arrivals(acceptance, turn)
        others_files = files.sessions.written_by_others(caller.session, began)
        if files.sessions.has_only_read(caller.session, began) or acceptance.has_changed_only(others_files):
            files.end_turn(caller.session)  # the other session's own stop judges its work
            files.sessions.clear_calls(caller.session)
            return StopReply(note="This session changed nothing. Another one has a turn that is not verified yet")
        has_worked = acceptance.now != (turn.start if turn else acceptance.history.seen)
        is_in_a_turn = turn is not None
        turn = turn or Turn(start=acceptance.history.seen)
        message = Message(
            statements=() if others_files else statements_at_a_stop(said),  # another's edits may have made it untrue
            session_start=acceptance.history.session_starts.get(caller.session),
            shares_the_change=turn.start != acceptance.history.accepted,
        )
        stop = _Stop(deadline, message, has_worked, is_in_a_turn, is_echo=caller.echoes(turn.last_refused))
        reply = _reply(acceptance, stop)
        if reply.base and reply.decision is not None:  # a verdict, and no handover
            findings = StopFindings(reply.decision, acceptance.history.raised, others_files)
            is_copy = reply.is_reused and turn.last_refused == caller and deadline.has_waited_for(reply.decision)
            is_echo = is_copy or (reply.is_reused and stop.is_echo)  # it must get the same answer
            is_refuted = Concern.REFUTED in findings.concerns
            is_sent_back = (findings.send_back and has_worked) or (is_refuted and not turn.was_refuted)
            if (is_sent_back or is_echo) and can_refuse:
                allowed = _accepted_guard(acceptance).retries
                if retried := turn if is_copy else use_retry(turn, allowed, caller):
                    turn = structs.replace(retried, was_refuted=turn.was_refuted or is_refuted)
                    reply = structs.replace(reply, refused=True, retries=(turn.retries, allowed))
                elif not findings.has_nothing_to_fix:
                    reply = structs.replace(reply, note="the agent is out of retries, and its change is refused")
            reply = _remember(acceptance, findings, reply, has_worked)
            _list_if_left(acceptance, findings, reply)
        if not reply.refused and (commits := [commit[:12] for commit in acceptance.left_unjudged]):
            left = f"The agent left commits that are not checked out, and so not verified: {listed(commits, 3)}"
            reply = structs.replace(reply, note=". ".join(filter(None, (reply.note, left))))
        acceptance.save()
        if reply.refused:
            files.save_turn(caller.session, turn)
        else:
            files.end_turn(caller.session)
            files.sessions.restart_readers(json.encode(Turn(start=acceptance.now, began=time.time())))
            files.sessions.clear_finished_calls(caller.session, began)
        if not acceptance.has_unaccepted_changes and _accepted_guard(acceptance).mode == "check":
            record_stamps(acceptance, acceptance.passed)
        return reply


@contextlib.contextmanager
def _turns_at(directory: Directory) -> Iterator[tuple[Workspace, TurnFiles | None]]:
    """There are no turns outside git, or under `assay run`."""
    project = projects_at(directory)[0]
    with workspace_of(project) as workspace:
        if project.repository is None or supervised(directory):
            yield workspace, None
            return
        files = TurnFiles(project)
        with files.exclusively():
            yield workspace, files


def _after_arrivals(acceptance: Acceptance, turn: Turn | None) -> Turn | None:
    """A turn that has only moved to other commits has done no work."""
    is_untouched = turn is not None and turn.start == acceptance.history.seen
    acceptance.accept_arrivals()
    return structs.replace(turn, start=acceptance.history.seen) if turn and is_untouched else turn


def _remember(acceptance: Acceptance, findings: StopFindings, reply: StopReply, has_worked: bool) -> StopReply:
    """Notes who has now heard of the findings, so that nobody is stopped twice for the same ones."""
    raised = findings.raised_with_agent() if reply.refused else findings.raised_with_person()
    if raised.old_failures:  # one that passes and then fails again is a new matter
        results = last_results.recall(acceptance.workspace.project)
        passing = {test for test, status in results if status is ResultStatus.PASSED}
        raised = structs.replace(raised, old_failures=tuple(sorted(set(raised.old_failures) - passing)))
    acceptance.note_raised(raised)
    concerns = findings.concerns
    if findings.has_nothing_to_fix and not reply.refused and Concern.ANOTHER_SESSIONS not in concerns:
        holds_tests = not concerns.isdisjoint((Concern.RED_TEST, Concern.OLD_FAILURE))
        acceptance.let_go(holds_tests=holds_tests, disputed=findings.paths(Concern.ALTERED_TEST))
    is_reminder = findings.are_known_to_the_person and (findings.has_nothing_to_fix or not has_worked)
    return structs.replace(reply, concerns=concerns, is_reminder=is_reminder)


def _list_if_left(acceptance: Acceptance, findings: StopFindings, reply: StopReply) -> None:
    """Even a refused verdict waits for a person, once the agent has stopped."""
    decision = reply.decision
    if decision is None or reply.refused or decision.grounds[0].rule == LAST_WORD:
        return
    if decision.id == acceptance.history.decision and acceptance.has_unaccepted_changes and findings.are_for_a_person:
        leave_waiting(acceptance.workspace, decision.id)


def _reply(acceptance: Acceptance, stop: _Stop) -> StopReply:
    workspace = acceptance.workspace
    files = acceptance.files
    _note_a_new_task(acceptance)
    history = acceptance.history
    task = read_task(workspace.ledger, workspace.project.place)
    handed_over = _take_handover(workspace, files)
    if task and (task.is_open or _was_decided_since(workspace, task.last_decision, history.seen_at)):
        if task.id != history.agents_task:  # a person's freeze speaks for the turn
            acceptance.accept()
        if task.is_open:
            return StopReply(decision=handed_over)
    if handed_over is not None:
        acceptance.note_handover(handed_over)
        return StopReply(decision=handed_over)
    if _was_rejected(workspace, history.decision):
        acceptance.note_rejection()
    if not acceptance.has_unaccepted_changes:
        return _reply_to_words_alone(acceptance, stop) if stop.message.statements else StopReply()
    decision = None
    if (
        history.decision
        and history.judged == (history.accepted, acceptance.now)
        and workspace.ledger.has(history.decision)
    ):
        decision = workspace.decision(history.decision)
        # After a hold somebody may have repaired something that is not in the files.
        may_be_repaired = decision.decision is Outcome.HOLD and files.sessions.has_calls()
        may_be_repaired = may_be_repaired and not stop.deadline.has_waited_for(decision)
        if may_be_repaired or not (still_stands(workspace, decision) and _answers(decision, stop)):
            decision = None
        elif stop.is_repeated:
            return StopReply()
    is_reused = decision is not None
    if decision is None:
        decision = _judge(acceptance, stop)
    if decision.statements:
        acceptance.note_message(decision)
    is_signed = needs_a_signature(workspace.stored_decision(decision.id))
    return StopReply(decision=decision, is_reused=is_reused, base=LAST_ACCEPTED, needs_a_signature=is_signed)


def _reply_to_words_alone(acceptance: Acceptance, stop: _Stop) -> StopReply:
    """Every file is accepted, so only a refuted statement is worth a reply."""
    workspace = acceptance.workspace
    files, last = acceptance.history.last_message or ("", "")
    decision = workspace.decision(last) if files == acceptance.now and workspace.ledger.has(last) else None
    is_reused = decision is not None and _answers(decision, stop)
    if decision is None or not is_reused:
        try:
            evidence = evidence_since_accepted(acceptance, stop.options)
        except (AssayError, OutOfTimeError):  # the statements stay unchecked, and there is no work to hold
            return StopReply()
        decision = acceptance.decide_on_words(evidence)
    if not refutes_a_statement(decision) or (is_reused and stop.is_repeated):
        return StopReply()
    return StopReply(decision=decision, is_reused=is_reused, base=LAST_ACCEPTED)


def _answers(decision: Decision, stop: _Stop) -> bool:
    """A refuted statement is judged afresh, since a repair that is not in the files may have made it true."""
    is_same_stop = stop.is_echo or stop.is_repeated or stop.deadline.has_waited_for(decision)
    return answers(decision, stop.message.statements) and (is_same_stop or not refutes_a_statement(decision))


def _judge(acceptance: Acceptance, stop: _Stop) -> Decision:
    try:
        return judge_since_accepted(acceptance, stop.options)
    except OutOfTimeError:
        return hold_unjudged(acceptance, too_slow(stop.deadline.seconds, f"assay check --base {LAST_ACCEPTED}"))


def _note_a_new_task(acceptance: Acceptance) -> None:
    task = read_task(acceptance.workspace.ledger, acceptance.workspace.project.place)
    if task and 0 < acceptance.history.seen_at < task.opened.timestamp():
        acceptance.note_agents_task(task.id)


def _was_rejected(workspace: Workspace, decision: str | None) -> bool:
    """An approved verdict is no longer in the history, so one that has an answer was rejected."""
    if decision is None or not workspace.ledger.has(decision):
        return False
    return is_answered(workspace, workspace.stored_decision(decision).decision)


def _was_decided_since(workspace: Workspace, decision: str | None, moment: float) -> bool:
    return decision is not None and workspace.ledger.get(decision).date.timestamp() > moment > 0


def _take_handover(workspace: Workspace, files: TurnFiles) -> Decision | None:
    file = files.folder / HANDOVER
    decision = workspace.decision(file.read_text()) if file.exists() else None
    file.unlink(missing_ok=True)
    return decision


def _accepted_guard(acceptance: Acceptance) -> GuardConfig:
    """If the accepted assay.toml cannot be read, the guard stays on, and the stop says why."""
    try:
        entry = acceptance.accepted_files().get(CONFIG_FILE)
        return parse_config(acceptance.store.read(CONFIG_FILE, entry), CodeConfig).guard if entry else GuardConfig()
    except AssayError:
        return GuardConfig(mode="check")
