"""A handover is a case that passes work to a person. It cites no evidence, so it cannot pass."""

from msgspec import structs

from assay.core.claims import HANDOVER, Case, Claim, ClaimType
from assay.core.decision import Policy
from assay.core.evidence import Receipt
from assay.core.outcome import Outcome
from assay.judge.decide import Submission
from assay.ledger.transaction import new_id


def handover_claim(statement: str) -> Claim:
    return Claim(
        id=HANDOVER,
        owner_agent="agent",
        type=ClaimType.DELIVERY,
        statement=statement,
        requested_action=Outcome.HOLD,
        need_verify=("the work, once a person has answered",),
    )


def handover_submission(case: Case, policy: Policy, *receipts: Receipt) -> Submission:
    # Each is a case of its own: an answer to an earlier one must not settle it.
    case = structs.replace(case, context={"handover": new_id()})
    return Submission(case=case, receipts=receipts, policy=policy)
