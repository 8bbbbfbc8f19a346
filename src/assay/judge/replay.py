"""Deciding each recorded case again from its stored inputs."""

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
            if difference := _replayed(line, entry_id):
                differences.append(difference)
    return Replay(count, tuple(differences), erased)


def _replayed(line: bytes, entry_id: str) -> ReplayDifference | None:
    try:
        ruling = from_line(line).read(StoredDecision)
        then = ruling.decision
        now = arbitrate(ruling.case, ruling.evidence, ruling.policy, then.date)
    except AssayError as error:
        return ReplayDifference(entry_id, "record", error.message)
    same = _substance(then) == _substance(now)
    change = f"recorded {then.decision}, now {now.decision}"
    if not is_intact(line):
        return ReplayDifference(entry_id, "record", f"the entry was edited; {change}")
    if same:
        return None
    if then.rules != now.rules:
        return ReplayDifference(entry_id, "rule", f"{change}: made by rules {then.rules}, replayed by {now.rules}")
    return ReplayDifference(entry_id, "record", f"{change}: the same rules do not lead from its inputs to it")


def _substance(decision: Decision) -> object:
    """The wording of reasons may improve without the rules changing."""
    grounds = sorted((ground.rule, ground.outcome, ground.claims, ground.evidence) for ground in decision.grounds)
    return decision.decision, grounds, [claim.earned_level for claim in decision.claims]
