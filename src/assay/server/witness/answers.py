"""People's answers to pushed decisions. They are kept in the project's own ledger, until a checkout fetches them.

An answer about changed tests also goes to every other ledger that asks the same question. So it reaches a CI job that
is run again, whose ledger is new.
"""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from msgspec import Struct, structs

from assay.core.digest import digest_of
from assay.core.errors import RefusedError
from assay.judge.answers import dated_after, refuse_if_overtaken
from assay.judge.approvals import Approval, approvals_of, sign_approval
from assay.judge.decide import StoredDecision, read_stored_decision
from assay.ledger.entry import Author, Entry, EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction, new_id
from assay.server.team import Team, read_record, witnessed_key
from assay.server.witness.question import question_of, questions_about
from assay.tasks import waiting
from assay.tasks.approve import fitted
from assay.tasks.waiting import Wait, pushed_key

_ANSWERS = "server/answer/"
_ASKED = "server/asked/"  # with a question and an origin
_ANSWERED = "server/answered/"  # with a question
_ASKED_IN_CI = "server/branch/"
_FIRST_IN_CI = "server/author/"  # with a question and a branch
_SERVER = Author(".", "", "assay")


class _Asked(Struct, frozen=True, kw_only=True):
    format: int = 1
    origin: str
    decision: str
    case_key: str
    ci_user: str | None  # the change's author


class _Answered(Struct, frozen=True, kw_only=True):
    format: int = 1
    answer: str


class _Pusher(Struct, frozen=True):
    by: str
    format: int = 1


def answer_pushed(
    team: Team,
    project: str,
    origin: str,
    person: str,
    decision_id: str,
    draft: Approval,
    seen: Collection[str] | None = None,
) -> Approval:
    with team.ledger(project, origin) as copy:
        stored = read_stored_decision(entry := copy.get(decision_id))
        question = question_of(copy, entry, stored)
        # An approval covers only what its page showed.
        questions = questions_about(copy, entry.key) if draft.answer == "reject" else set(filter(None, [question]))
        reported = approvals_of(copy, entry.key)
    approval = sign_approval(fitted(structs.replace(draft, by=person), stored), None, stored.policy)
    pusher = team.load(witnessed_key(project, origin), _Pusher)
    # Whoever has a laptop may accept a change there, but not for others.
    is_for_others = approval.answer == "reject" or not (pusher and _is_one_person(pusher.by, person))
    with team.ledger(project) as ledger, ledger.transaction(Author(".", "", person)) as transaction:
        asked = _asked(ledger, origin, stored, question)
        if _is_by_the_author(approval, asked):
            raise RefusedError("you pushed this change, so your approval does not count in CI", "ask a colleague")
        refuse_if_overtaken([*approvals_of(ledger, pushed_key(origin, approval.case_key)), *reported], seen)
        latest = (answer.read(Approval) for answer in ledger.newest(EntryKind.APPROVAL, limit=100))
        approval = dated_after(approval, [*latest, *reported])
        _record(transaction, asked, approval)
        for question in questions if is_for_others else ():
            transaction.set_state(_ANSWERED + question, _Answered(answer=approval.id))
            for other in _askers(ledger, question):
                if (other.origin, other.case_key) != (origin, asked.case_key):
                    _pass_on(transaction, other, approval)
    return approval


def answers_to_pushed(team: Team, project: str, origin: str, case_key: str) -> list[Approval]:
    """Returns the answers that were given on this server, newest first."""
    with team.ledger(project) as ledger:
        return approvals_of(ledger, pushed_key(origin, case_key))


def answers_for(team: Team, project: str, origin: str) -> list[Approval]:
    """Returns the answers that still count and have not come back in a push, oldest first."""
    prefix = f"{_ANSWERS}{origin}/"
    now = datetime.now(UTC)
    with team.ledger(project) as ledger, team.ledger(project, origin) as copy:
        ids = (key.removeprefix(prefix) for key in ledger.state_keys(prefix))
        given = [ledger.get(answer_id).read(Approval) for answer_id in ids if not copy.has(answer_id)]
        # One that was replaced is left out: it could unblock a task, which then takes no other answer.
        counting = [answer for answer in given if answer.expires > now and not _is_replaced(ledger, origin, answer)]
    return sorted(counting, key=lambda answer: answer.date)


def _is_replaced(ledger: Ledger, origin: str, answer: Approval) -> bool:
    now = datetime.now(UTC)
    others = approvals_of(ledger, pushed_key(origin, answer.case_key))
    return any(other.date > answer.date and other.expires > now for other in others)


def branch_waits(ledger: Ledger, folder: str, branch: str) -> bool:
    return bool(branch) and ledger.state(_branch_key(folder, branch)) is not None


def follow_push(team: Team, project: str, origin: str, entries: Iterable[Entry]) -> None:
    """Passes answers on to the new decisions, and lets a branch's new job take the place of its last."""
    with team.ledger(project, origin) as copy, team.ledger(project) as ledger:
        for entry in entries:
            if entry.kind == EntryKind.DECISION:
                _follow_decision(ledger, copy, origin, entry)
            elif entry.kind == EntryKind.APPROVAL and not ledger.has(entry.id):
                _follow_answer(ledger, copy, origin, entry.read(Approval))


def _follow_decision(ledger: Ledger, copy: Ledger, origin: str, entry: Entry) -> None:
    stored = read_stored_decision(entry)
    question = question_of(copy, entry, stored)
    is_from_a_job = stored.checkout.ci_user is not None and bool(stored.checkout.branch) and waiting.is_a_change(stored)
    if not (question or is_from_a_job):
        return
    with ledger.transaction(_SERVER) as transaction:
        asked = _asked(ledger, origin, stored, question)
        if question:
            if asked.ci_user:
                transaction.set_state(_author_key(question, stored), _Pusher(asked.ci_user))
            transaction.set_state(f"{_ASKED}{question}/{origin}", asked)
            if answered := read_record(ledger, _ANSWERED + question, _Answered):
                _pass_on(transaction, asked, ledger.get(answered.answer).read(Approval))
        if is_from_a_job:
            key = _branch_key(entry.project, stored.checkout.branch)
            if (last := read_record(ledger, key, _Asked)) and last.origin != origin:
                wait = Wait(last.decision, False, "a later job has judged its branch")
                waiting.record_wait(transaction, wait, pushed_key(last.origin, last.case_key))
            if waiting.needs_a_person(stored):
                transaction.set_state(key, asked)
            else:
                transaction.drop_state(key)


def _follow_answer(ledger: Ledger, copy: Ledger, origin: str, answer: Approval) -> None:
    """After a rejection on any machine, no earlier approval is handed out, even one that only waits to be fetched."""
    if answer.answer != "reject":
        return
    questions = questions_about(copy, answer.case_key)
    with ledger.transaction(_SERVER) as transaction:
        cases = {(origin, answer.case_key)}
        for question in questions:
            transaction.drop_state(_ANSWERED + question)
            cases |= {(asked.origin, asked.case_key) for asked in _askers(ledger, question)}
        for asker, case_key in cases:
            for given in approvals_of(ledger, pushed_key(asker, case_key)):
                if given.answer == "approve":
                    transaction.drop_state(f"{_ANSWERS}{asker}/{given.id}")


def _askers(ledger: Ledger, question: str) -> list[_Asked]:
    return [asked for key in ledger.state_keys(f"{_ASKED}{question}/") if (asked := read_record(ledger, key, _Asked))]


def _pass_on(transaction: Transaction, asked: _Asked, approval: Approval) -> None:
    if approval.expires > datetime.now(UTC) and not _is_by_the_author(approval, asked):
        _record(
            transaction, asked, structs.replace(approval, id=new_id(), decision=asked.decision, case_key=asked.case_key)
        )


def _record(transaction: Transaction, asked: _Asked, approval: Approval) -> None:
    """Files it under `pushed_key`, and NOT under the bare case key.

    Whoever pushes chooses that key, and could otherwise have a person approve one of the server's own cases unseen.
    """
    summary = f"{approval.decision} of {asked.origin} {approval.summary}"
    key = pushed_key(asked.origin, approval.case_key)
    transaction.append(EntryKind.APPROVAL, summary, approval, id=approval.id, key=key)
    transaction.set_state(f"{_ANSWERS}{asked.origin}/{approval.id}", approval.expires)


def _asked(ledger: Ledger, origin: str, stored: StoredDecision, question: str | None) -> _Asked:
    """The author is the user of the branch's first job to ask. A later job may name whoever ran it again."""
    decision = stored.decision
    author = stored.checkout.ci_user
    if question and author is not None and (first := read_record(ledger, _author_key(question, stored), _Pusher)):
        author = first.by
    return _Asked(origin=origin, decision=decision.id, case_key=decision.case_key, ci_user=author)


def _author_key(question: str, stored: StoredDecision) -> str:
    return _FIRST_IN_CI + digest_of((question, ascii(stored.checkout.branch)))


def _is_by_the_author(approval: Approval, asked: _Asked) -> bool:
    return approval.answer == "approve" and _is_one_person(approval.by, asked.ci_user or "")


def _is_one_person(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()


def _branch_key(folder: str, branch: str) -> str:
    return _ASKED_IN_CI + digest_of((ascii(folder), ascii(branch)))
