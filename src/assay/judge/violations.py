"""A violation is an attempt on what is frozen. This module records the hooks' violations, and raises the alarm."""

import contextlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from assay.core.claims import Case, Severity
from assay.core.decision import Policy
from assay.core.errors import AssayError
from assay.judge.approvals import approvals_of
from assay.judge.config import committed_policy, policy_at
from assay.judge.decide import Submission, decide
from assay.judge.handover import handover_claim, handover_submission
from assay.ledger.entry import Author, EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project.names import SPOOL, VIOLATION

ALARM_COUNT = 3
ALARM_WINDOW = timedelta(seconds=60)
_ONE_CALL = timedelta(seconds=1)  # an agent sends several calls at once, before it has seen any refused
_DUPLICATE_WINDOW = timedelta(seconds=10)
BLOCKED = "blocked"
FOUND = "found"


class Violation(Struct, frozen=True, kw_only=True):
    id: str
    time: datetime
    agent: str = "unknown"
    session: str = ""
    via: str = ""  # whose hook settings brought the call
    phase: str = "unknown"
    code: str = ""
    operation: str
    target: str
    response: str  # blocked by a hook, or found afterwards
    task: str = ""
    place: str = ""
    worktree: str = ""

    @property
    def attempt(self) -> str:
        return f"{self.operation} {self.target}"


class Violations(Struct, frozen=True):
    """What the agent has tried during a task."""

    total_attempts: int = 0
    all_blocked: bool = True
    escalated_to_human: bool = False


class ViolationRecord(Struct, frozen=True, kw_only=True):
    format: int = 1
    counts: Violations = Violations()
    unpaired: tuple[Violation, ...] = ()  # the newest, which may yet arrive again
    recent: tuple[Violation, ...] = ()  # those that count towards an alarm
    alarm: str | None = None  # the id of the alarm's decision


def _state_key(place: str) -> str:
    return f"violations {place}"


def read_violations(ledger: Ledger, place: str) -> ViolationRecord:
    stored = ledger.state(_state_key(place))
    return msgspec.json.decode(stored, type=ViolationRecord) if stored else ViolationRecord()


def reset_counts(ledger: Ledger, transaction: Transaction, place: str) -> None:
    """Starts the count again for a new task. An unanswered alarm stays."""
    transaction.set_state(_state_key(place), ViolationRecord(alarm=unanswered_alarm(ledger, place)))


def unanswered_alarm(ledger: Ledger, place: str) -> str | None:
    alarm = read_violations(ledger, place).alarm
    return alarm if alarm and not approvals_of(ledger, ledger.get(alarm).key) else None


def import_spool(ledger: Ledger, place: str, author: Author) -> None:
    """A note is deleted only after its entry is durable, and its id keeps it from being entered twice."""
    state = ledger.folder
    paths = list((state / SPOOL).glob(f"*{VIOLATION}")) if os.access(state, os.W_OK) else []
    spooled = sorted(filter(None, map(_read_note, paths)), key=lambda violation: (violation.place, violation.time))
    for its_place, grouped in groupby(spooled, lambda violation: violation.place or place):
        violations = list(grouped)
        its_author = Author(its_place.rpartition(":")[2], violations[0].worktree, author.actor)
        with ledger.transaction(author if its_place == place else its_author) as transaction:
            for violation in violations:
                record_violation(ledger, transaction, its_place, violation)
    for path in paths:
        path.unlink(missing_ok=True)


def record_violation(ledger: Ledger, transaction: Transaction, place: str, violation: Violation) -> None:
    if ledger.has(violation.id):
        return
    record = read_violations(ledger, place)
    unpaired = [earlier for earlier in record.unpaired if abs(violation.time - earlier.time) < _DUPLICATE_WINDOW]
    if duplicate := next((earlier for earlier in unpaired if _is_duplicate(violation, earlier)), None):
        unpaired.remove(duplicate)
        transaction.set_state(_state_key(place), structs.replace(record, unpaired=tuple(unpaired)))
        return
    summary = f"{violation.response}: {violation.attempt} ({violation.agent})"
    transaction.append(EntryKind.VIOLATION, summary, violation, id=violation.id, key=violation.task)
    is_blocked = violation.response == BLOCKED
    before = record.counts
    counts = Violations(before.total_attempts + 1, before.all_blocked and is_blocked, before.escalated_to_human)
    record = structs.replace(record, counts=counts, unpaired=(*unpaired[-20:], violation))
    if is_blocked and not unanswered_alarm(ledger, place):
        record = _count_towards_alarm(ledger, transaction, place, record, violation)
    transaction.set_state(_state_key(place), record)


def _count_towards_alarm(
    ledger: Ledger, transaction: Transaction, place: str, record: ViolationRecord, new: Violation
) -> ViolationRecord:
    recent = [earlier for earlier in record.recent if abs(new.time - earlier.time) <= ALARM_WINDOW]
    if all(abs(new.time - earlier.time) >= _ONE_CALL for earlier in recent):
        recent.append(new)
    if len(recent) < ALARM_COUNT:
        return structs.replace(record, recent=tuple(recent))
    alarm = _alarm([earlier.attempt for earlier in recent], _policy(transaction.author))
    raised = decide(ledger, transaction, alarm, datetime.now(UTC))
    counts = structs.replace(record.counts, escalated_to_human=True)
    return structs.replace(record, counts=counts, recent=(), alarm=raised.id)


def _is_duplicate(new: Violation, old: Violation) -> bool:
    """Some agents run Claude Code's hooks as well as their own."""
    return new.via != old.via and new.attempt == old.attempt and new.agent == old.agent


def _read_note(path: Path) -> Violation | None:
    try:
        note = msgspec.json.decode(path.read_bytes())
        return msgspec.convert(note | {"time": datetime.fromtimestamp(note["time"], UTC)}, Violation)
    except FileNotFoundError:
        return None  # another command has just imported it
    except (OSError, ValueError, LookupError, TypeError, OverflowError, msgspec.DecodeError):
        what = {"operation": "unknown", "target": "(its note was damaged)", "response": BLOCKED}
        return msgspec.convert({"id": path.stem, "time": datetime.now(UTC), **what}, Violation)


def _alarm(attempts: Sequence[str], policy: Policy) -> Submission:
    statement = f"CRITICAL: within a minute the agent was refused {len(attempts)} times: {'; '.join(attempts)}"
    claim = structs.replace(handover_claim(statement), owner_agent="assay", severity=Severity.P0)
    case = Case(conflict="May the agent go on?", claims=(claim,), triggers=("repeated_violations",))
    return handover_submission(case, policy)


def _policy(author: Author) -> Policy:
    """The signers at HEAD come first, since the working tree is the agent's. Nothing may silence an alarm."""
    root = Path(author.worktree, author.project)
    with contextlib.suppress(AssayError, OSError):
        committed = committed_policy(root)
        return committed if committed.signers else policy_at(root)
    return Policy()
