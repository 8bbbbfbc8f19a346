"""The server's copies of pushed ledgers, which may only grow, and people's answers to the decisions in them."""

import re
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, structs

from assay.core.arbiter import RULE_NAMES
from assay.core.claims import Case, Claim, ClaimType, Severity
from assay.core.decision import Decision
from assay.core.errors import AssayError, RefusedError
from assay.core.evidence import Receipt
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, approvals_of, sign_approval
from assay.judge.config import policy_at
from assay.judge.decide import StoredDecision, Submission, decide, read_stored_decision
from assay.ledger.blobs import MAX_BLOB
from assay.ledger.entry import Author, Entry, EntryKind, leaf_of
from assay.ledger.erasure import Erasure, apply_erasure
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction, blob_name
from assay.server.team import Team, server_author, witnessed_key
from assay.tasks.approve import fitted
from assay.tasks.waiting import pushed_key

MOST_LEDGERS = 10_000  # of one project
_ORIGIN = re.compile(r"assay/[0-9a-f]{16}")
_ID = re.compile(r"[0-9a-f]{8,64}")
_ANSWERS = "server/answer/"
_WAITING_ERASURES = "server/erasure/"


class Push(Struct, frozen=True, kw_only=True):
    """Its first entries may be ones that the server has, which shows that the histories agree."""

    origin: str
    start: int  # the place of its first entry
    entries: list[str]
    blobs: list[bytes] = []
    seen: int = 0  # how many entries the server said that it has


class CopyStatus(Struct, frozen=True, omit_defaults=True):
    origin: str
    size: int
    waiting_erasures: int = 0  # that only an agent has pushed


class _ForkError(RefusedError):
    pass


_BODIES: dict[str, type[Struct]] = {
    EntryKind.DECISION: StoredDecision,
    EntryKind.RECEIPT: Receipt,
    EntryKind.APPROVAL: Approval,
    EntryKind.ERASURE: Erasure,
}


def copy_status(team: Team, project: str, origin: str) -> CopyStatus:
    with team.ledger(project, _checked_origin(origin)) as copy:
        return CopyStatus(origin, copy.size())


def receive_push(team: Team, project: str, pusher: str, push: Push, *, by_a_person: bool) -> CopyStatus:
    """Takes the whole push or none of it. A history that differs from the copy is also escalated to a person."""
    with team.server_ledger() as ledger:
        if ledger.state(key := witnessed_key(project, _checked_origin(push.origin))) is None:
            if len(team.origins(project)) >= MOST_LEDGERS:
                raise RefusedError(f"{project} has {MOST_LEDGERS:,} pushed ledgers", "push to another project")
            with ledger.transaction(server_author(pusher)) as transaction:
                transaction.set_state(key, {"format": 1, "by": pusher})
    try:
        with team.ledger(project, push.origin) as copy, copy.transaction(server_author(pusher)) as transaction:
            blobs = {blob_name(data): data for data in push.blobs if len(data) <= MAX_BLOB}
            for line in _new_lines(copy, push):
                _adopt(copy, transaction, line, push.origin, blobs)
            size = copy.head().size
            waiting = copy.state_keys(_WAITING_ERASURES)
    except _ForkError as fork:
        _raise_the_alarm(team, project, pusher, push.origin, fork.message)
        raise
    if not (waiting and by_a_person):  # or an agent could blank what the server has witnessed
        return CopyStatus(push.origin, size, len(waiting))
    with team.ledger(project, push.origin) as copy:
        with copy.transaction(server_author(pusher)) as transaction:
            for key in waiting:
                apply_erasure(copy, transaction, copy.get(key.removeprefix(_WAITING_ERASURES)).read(Erasure))
                transaction.drop_state(key)
        copy.purge()
    return CopyStatus(push.origin, size)


def answer_pushed(team: Team, project: str, origin: str, person: str, decision_id: str, draft: Approval) -> Approval:
    """Records an answer in the project's own ledger under `pushed_key`, and NOT under the bare case key.

    Whoever pushes chooses that key, and could otherwise have a person approve one of the server's own cases unseen.
    """
    with team.ledger(project, origin) as copy:
        stored = read_stored_decision(copy.get(decision_id))
    approval = sign_approval(fitted(structs.replace(draft, by=person), stored), None, stored.policy)
    with team.ledger(project) as ledger, ledger.transaction(Author(".", "", person)) as transaction:
        summary = f"{approval.decision} of {origin} {approval.summary}"
        key = pushed_key(origin, approval.case_key)
        transaction.append(EntryKind.APPROVAL, summary, approval, id=approval.id, key=key)
        transaction.set_state(f"{_ANSWERS}{origin}/{approval.id}", approval.expires)
    return approval


def answers_to_pushed(team: Team, project: str, origin: str, case_key: str) -> list[Approval]:
    """Returns the answers that were given on this server, newest first."""
    with team.ledger(project) as ledger:
        return approvals_of(ledger, pushed_key(origin, case_key))


def answers_for(team: Team, project: str, origin: str) -> list[Approval]:
    """Returns the answers that still count and have not come back in a push, oldest first."""
    prefix = f"{_ANSWERS}{_checked_origin(origin)}/"
    now = datetime.now(UTC)
    with team.ledger(project) as ledger, team.ledger(project, origin) as copy:
        ids = (key.removeprefix(prefix) for key in ledger.state_keys(prefix))
        given = [ledger.get(answer_id).read(Approval) for answer_id in ids if not copy.has(answer_id)]
    return sorted((answer for answer in given if answer.expires > now), key=lambda answer: answer.date)


def _new_lines(copy: Ledger, push: Push) -> list[bytes]:
    size = copy.head().size
    lines = [entry.encode() for entry in push.entries]
    if not 0 <= push.start <= size:
        raise RefusedError(f"the push starts at entry {push.start}, and the server has {size:,}", "push again")
    known = [leaf_of(line) for line, *_ in copy.rows(push.start, push.start + len(lines))]
    remedy = "put back the ledger as it was; a person has been told"
    if known != [leaf_of(line) for line in lines[: len(known)]]:
        raise _ForkError(f"its history was rewritten: it differs from the {size:,} entries that the server saw", remedy)
    if push.start + len(lines) < min(push.seen, size):
        raise _ForkError(f"its tail was cut: the server saw {size:,} entries", remedy)
    return lines[len(known) :]


def _adopt(copy: Ledger, transaction: Transaction, line: bytes, origin: str, blobs: dict[str, bytes]) -> None:
    """Appends a pushed entry. The pages will read it, so its body must be what its kind says."""
    try:
        if copy.has(msgspec.json.decode(line, type=Entry).id):
            raise RefusedError("an entry has the id of an earlier one")
        entry = transaction.adopt(line)
        body = msgspec.json.decode(entry.body, type=_BODIES.get(entry.kind, msgspec.Raw))
    except (msgspec.DecodeError, RecursionError) as error:
        raise AssayError(f"an entry is unreadable: {error}", "assay ledger verify") from None
    if entry.origin != origin or not _ID.fullmatch(entry.id):
        raise AssayError(f"entry {entry.seq} has an origin or id that Assay did not give it")
    if isinstance(body, StoredDecision) and not _follows_known_rules(body.decision):
        raise AssayError(
            f"entry {entry.seq} is no decision of this server's rules", "if it is newer, upgrade the server"
        )
    for digest in body.blobs.values() & blobs.keys() if isinstance(body, Receipt) else ():
        transaction.adopt_blob(blobs[digest])
    if isinstance(body, Erasure):
        transaction.set_state(_WAITING_ERASURES + entry.id, {"format": 1})


def _follows_known_rules(decision: Decision) -> bool:
    return bool(decision.claims and decision.grounds) and all(ground.rule in RULE_NAMES for ground in decision.grounds)


def _raise_the_alarm(team: Team, project: str, pusher: str, origin: str, problem: str) -> None:
    """Escalates once for each ledger and problem, however often it is pushed again."""
    claim = Claim(
        id="push",
        owner_agent="assay",
        type=ClaimType.SECURITY,
        statement=f"CRITICAL: {pusher} pushed the ledger {origin}, and {problem}",
        requested_action=Outcome.ESCALATE,
        severity=Severity.P0,
    )
    case = Case(conflict="Was a pushed ledger tampered with?", claims=(claim,), triggers=("a_refused_push",))
    root = team.project(project).root
    key = f"server/fork/{origin}/{problem}"
    policy = policy_at(root)
    with team.ledger(project) as ledger, ledger.transaction(Author(".", "", pusher)) as transaction:
        if ledger.state(key) is None:
            transaction.set_state(
                key, decide(ledger, transaction, Submission(case=case, policy=policy), datetime.now(UTC)).id
            )


def _checked_origin(origin: str) -> str:
    if not _ORIGIN.fullmatch(origin):
        raise AssayError(f"{origin[:60]!r} is not the origin of a ledger")
    return origin
