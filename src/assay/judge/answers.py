"""Drafts a person's answer to a decision, and tells which answers a decision has had, and whether they count."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct, structs

from assay.core.arbiter import check_validity
from assay.core.decision import Decision
from assay.core.errors import AssayError, RefusedError
from assay.judge.approvals import Approval, approvals_of, as_evidence, with_checked_signer
from assay.judge.caller import actor, require_a_person
from assay.judge.decide import StoredDecision
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import new_id
from assay.project.dates import in_utc

MAX_TEXT = 10_000
DEFAULT_LIFE = timedelta(days=30)
_MOST_SKEW = timedelta(days=1)  # an agent can push any date


def require_a_reason(reason: str) -> None:
    if not reason.strip():
        raise AssayError("a reason is required", 'say why: --reason "…"')
    if len(reason) > MAX_TEXT:
        raise AssayError(f"the reason is longer than {MAX_TEXT:,} characters", "link to the details")


def require_the_future(expires: datetime | None) -> None:
    if expires and expires <= datetime.now(UTC):
        raise AssayError(f"the expiry, {expires:%Y-%m-%d %H:%M} UTC, has already passed", "give a later one")


def draft_answer(
    answer: Literal["approve", "reject"], reason: str, constraints: Sequence[str], expires: datetime | None
) -> Approval:
    require_a_person(answer)
    now = datetime.now(UTC)
    expires = expires.astimezone(UTC) if expires else now + DEFAULT_LIFE
    if len(reason) + sum(map(len, constraints)) > MAX_TEXT:
        raise AssayError(f"the reason and constraints are longer than {MAX_TEXT:,} characters", "link to the details")
    require_a_reason(reason)
    require_the_future(expires)
    return Approval(
        id=new_id(),
        answer=answer,
        decision="",
        case_key="",
        reason=reason,
        constraints=tuple(constraints),
        by=actor(),
        date=now,
        expires=expires,
    )


def dated_after(draft: Approval, earlier: Iterable[Approval]) -> Approval:
    """The newest answer counts, and the earlier ones may come from a machine whose clock is ahead."""
    dates = [date for answer in earlier if (date := in_utc(answer.date)) < draft.date + _MOST_SKEW]
    return structs.replace(draft, date=max((draft.date, *(date + timedelta(microseconds=1) for date in dates))))


class LaterAnswer(Struct, frozen=True):
    """An answer that was given after a decision."""

    approval: Approval
    void: str = ""  # why it does not count

    @property
    def summary(self) -> str:
        approval = self.approval
        if self.void:
            return f"{does_not_count(approval.signer or approval.by, self.void)} (“{approval.reason}”)"
        return approval.summary


def does_not_count(person: str, why: str) -> str:
    return f"an answer by {person} does not count, because {why}"


def later_answers(
    stored: StoredDecision, approvals: Iterable[Approval], now: datetime | None = None
) -> list[LaterAnswer]:
    """Returns them with the newest first. At most one counts, by the arbiter's own tests."""
    now = now or datetime.now(UTC)
    later = [approval for approval in approvals if _comes_after(approval, stored.decision)]
    later.sort(key=lambda approval: (in_utc(approval.date), approval.answer == "reject"), reverse=True)
    answers: list[LaterAnswer] = []
    for approval in later:
        void = check_validity(as_evidence(approval, stored.policy), stored.case, stored.policy, now).need_verify
        if not all(answer.void for answer in answers):
            void = "a later one replaces it"
        answers.append(LaterAnswer(with_checked_signer(approval, stored.policy), void))
    return answers


def answers_after(ledger: Ledger, stored: StoredDecision) -> list[LaterAnswer]:
    return later_answers(stored, approvals_of(ledger, stored.decision.case_key))


def is_answered(workspace: Workspace, decision: Decision) -> bool:
    return any(_comes_after(answer, decision) for answer in approvals_of(workspace.ledger, decision.case_key))


def _comes_after(approval: Approval, decision: Decision) -> bool:
    """Another machine's clock may be behind, so an answer that names the decision does, whatever its date."""
    return approval.decision == decision.id or in_utc(approval.date) > in_utc(decision.date)


def refuse_if_overtaken(approvals: Iterable[Approval], seen: Collection[str] | None) -> None:
    """Nobody overrules an answer that they have not seen. Call it in the transaction that records the new one."""
    for unseen in (approval for approval in approvals if seen is not None and approval.id not in seen):
        raise RefusedError(
            f"your answer is not recorded, because another came first: {unseen.summary}",
            "to replace that one, answer again",
        )


def still_stands(workspace: Workspace, decision: Decision) -> bool:
    """Returns False if an answer, a constraint or an expiry could have changed the decision since."""
    ledger = workspace.ledger
    # An answer to another case may cover this one's findings.
    latest = (
        *ledger.newest(EntryKind.CONSTRAINT, workspace.project.folder, limit=1),
        *ledger.newest(EntryKind.APPROVAL, limit=1),
    )
    may_expire = any(item.expires for item in decision.evidence)
    return not (may_expire or any(entry.date > decision.date for entry in latest))
