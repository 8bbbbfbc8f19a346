"""The server's copies of pushed ledgers, which may only grow."""

import re
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from assay.core.arbiter import RULE_NAMES
from assay.core.claims import Case, Claim, ClaimType, Severity
from assay.core.decision import Decision
from assay.core.errors import AssayError, RefusedError
from assay.core.evidence import Receipt
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval
from assay.judge.config import policy_at
from assay.judge.decide import StoredDecision, Submission, decide
from assay.ledger.blobs import MAX_BLOB
from assay.ledger.entry import Author, Entry, EntryKind, leaf_of
from assay.ledger.erasure import Erasure, apply_erasure
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction, blob_name
from assay.server.team import Team, server_author, witnessed_key
from assay.server.witness import answers
from assay.tasks.team.protocol import CopyStatus, Push
from assay.tasks.waiting import Wait

MOST_LEDGERS = 10_000  # of one project
_ORIGIN = re.compile(r"assay/[0-9a-f]{16}")
_ID = re.compile(r"[0-9a-f]{8,64}")
_WAITING_ERASURES = "server/erasure/"


class _ForkError(RefusedError):
    pass


_BODIES: dict[str, type[Struct]] = {
    EntryKind.DECISION: StoredDecision,
    EntryKind.RECEIPT: Receipt,
    EntryKind.APPROVAL: Approval,
    EntryKind.ERASURE: Erasure,
    EntryKind.WAIT: Wait,
}


def copy_status(team: Team, project: str, origin: str, folder: str = "", branch: str = "") -> CopyStatus:
    with team.ledger(project, checked_origin(origin)) as copy, team.ledger(project) as own:
        is_served = own.exists() and own.head().origin == origin
        return CopyStatus(origin, copy.size(), 0, is_served, answers.branch_waits(own, folder, branch))


def receive_push(team: Team, project: str, pusher: str, push: Push, *, by_a_person: bool) -> CopyStatus:
    """Takes the whole push or none of it. A history that differs from the copy is also escalated to a person."""
    with team.server_ledger() as ledger:
        if ledger.state(key := witnessed_key(project, checked_origin(push.origin))) is None:
            if len(team.origins(project)) >= MOST_LEDGERS:
                raise RefusedError(f"{project} has {MOST_LEDGERS:,} pushed ledgers", "push to another project")
            with ledger.transaction(server_author(pusher)) as transaction:
                transaction.set_state(key, {"format": 1, "by": pusher})
    try:
        with team.ledger(project, push.origin) as copy, copy.transaction(server_author(pusher)) as transaction:
            blobs = {blob_name(data): data for data in push.blobs if len(data) <= MAX_BLOB}
            entries = [_adopt(copy, transaction, line, push.origin, blobs) for line in _new_lines(copy, push)]
            size = copy.head().size
            waiting = copy.state_keys(_WAITING_ERASURES)
    except _ForkError as fork:
        _raise_the_alarm(team, project, pusher, push.origin, fork.message)
        raise
    answers.follow_push(team, project, push.origin, entries)
    if not (waiting and by_a_person):  # or an agent could blank what the server has witnessed
        return CopyStatus(push.origin, size, len(waiting))
    with team.ledger(project, push.origin) as copy:
        with copy.transaction(server_author(pusher)) as transaction:
            for key in waiting:
                apply_erasure(copy, transaction, copy.get(key.removeprefix(_WAITING_ERASURES)).read(Erasure))
                transaction.drop_state(key)
        copy.purge()
    return CopyStatus(push.origin, size)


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


def _adopt(copy: Ledger, transaction: Transaction, line: bytes, origin: str, blobs: dict[str, bytes]) -> Entry:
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
    return entry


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


def checked_origin(origin: str) -> str:
    if not _ORIGIN.fullmatch(origin):
        raise AssayError(f"{origin[:60]!r} is not the origin of a ledger")
    return origin
