"""Decides an escalation again with a reviewer's approval, and prints the decision. It runs without the token."""

import sys
from datetime import UTC, datetime

import msgspec

from assay.judge.answers import DEFAULT_LIFE
from assay.judge.approvals import Approval
from assay.judge.decide import decide_again
from assay.judge.workspace import workspace_at
from assay.ledger.transaction import new_id
from assay.tasks.team.exchange import Exchange


def main(folder: str, decision_id: str, reviewer: str, reason: str) -> None:
    now = datetime.now(UTC)
    with workspace_at(folder) as workspace:
        earlier = workspace.decision(decision_id)
        # Only the decision holds it: as an entry, it would outlive a dismissal on a runner that keeps its clone.
        approval = Approval(
            id=new_id(),
            answer="approve",
            decision=earlier.id,
            case_key=earlier.case_key,
            reason=reason,
            by=reviewer,
            date=now,
            expires=now + DEFAULT_LIFE,
        )
        with workspace.transaction() as transaction:
            decision = decide_again(workspace.ledger, transaction, earlier, [approval])
    Exchange(folder).send_entries()
    sys.stdout.buffer.write(msgspec.json.encode(decision))


if __name__ == "__main__":
    main(*sys.argv[1:])
