"""Decides each recorded case again from its stored inputs."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from assay.core.arbiter import arbitrate
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.judge.decide import StoredDecision
from assay.ledger.entry import EntryKind, from_line, has_erased_text, is_intact


class ReplayDifference(Struct, frozen=True):
    id: str
    cause: Literal["rule", "record"]
    detail: str


class Replay(Struct, frozen=True, omit_defaults=True):
    decisions: int
    differences: tuple[ReplayDifference, ...]
    erased: int = 0  # decisions that have lost some of their inputs, and so are not replayed


def replay(rows: Iterable[tuple[bytes, str, str, str]]) -> Replay:
    count = 0
    differences = []
    erased = 0
    for line, entry_id, kind, _ in rows:
        if kind == EntryKind.DECISION and has_erased_text(line):
            erased += 1
        elif kind == EntryKind.DECISION:
            count += 1
            if difference := _replay_entry(line, entry_id):
                differences.append(difference)
    return Replay(count, tuple(differences), erased)


def _replay_entry(line: bytes, entry_id: str) -> ReplayDifference | None:
    try:
        stored = from_line(line).read(StoredDecision)
        then = stored.decision
        now = arbitrate(stored.case, stored.evidence, stored.policy, then.date)
    except AssayError as error:
        return ReplayDifference(entry_id, "record", error.message)
    is_same = _comparable(then) == _comparable(now)
    change = f"recorded {then.decision}, now {now.decision}"
    if not is_intact(line):
        return ReplayDifference(entry_id, "record", f"the entry was edited; {change}")
    if is_same:
        return None
    if then.rules != now.rules:
        return ReplayDifference(entry_id, "rule", f"{change}: made by rules {then.rules}, replayed by {now.rules}")
    return ReplayDifference(entry_id, "record", f"{change}: the same rules do not lead from its inputs to it")


def _comparable(decision: Decision) -> object:
    """Leaves out the reasons, whose wording may improve while the rules stay the same."""
    grounds = sorted((ground.rule, ground.outcome, ground.claims, ground.evidence) for ground in decision.grounds)
    return decision.decision, grounds, [claim.earned_level for claim in decision.claims]
