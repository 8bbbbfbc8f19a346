"""The arbiter sees an alignment as one delivery claim with one check."""

from collections.abc import Sequence

from assay.alignment.score import FATAL
from assay.alignment.specification import Gap
from assay.core.claims import TESTS_COVER, Case, ClaimType, delivery_claim
from assay.core.decision import Policy
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.core.wording import counted, listed
from assay.judge.decide import Submission
from assay.ledger.transaction import new_id


def submission(
    score: float, threshold: float, gaps: Sequence[Gap], files: Sequence[str], contents: str, policy: Policy
) -> Submission:
    untested, unparsable = (sum(gap.code == code for gap in gaps) for code in FATAL)
    causes = [f"the score is {score:g}, {'below' if score < threshold else 'and needs'} {threshold:g}"]
    if untested:
        causes.append(f"{counted(untested, 'MUST requirement')} untested")
    if unparsable:
        causes.append(f"{counted(unparsable, 'test file')} unparsable")
    fails = score < threshold or untested or unparsable
    receipt = Receipt(
        id=new_id(),
        capability="alignment",
        version="1",
        claim_types=(ClaimType.DELIVERY,),
        input={"specification": listed(files, 20), "threshold": threshold},
        examined=contents,
        status=ToolStatus.FAIL if fails else ToolStatus.PASS,
        summary="; ".join(causes),
        on_fail=Outcome.REVISE,
        findings=tuple(
            Finding(code=gap.code, message=gap.message, path=gap.file, line=gap.line, detail=gap.remedy)
            for gap in gaps
            if fails
        ),
        remedy="close the gaps, and run assay align again" if fails else "",
    )
    claim = delivery_claim(TESTS_COVER, "The tests cover the specification.", (receipt.id,))
    case = Case(conflict="Are the tests worth freezing?", claims=(claim,))
    return Submission(case=case, receipts=(receipt,), contents=contents, policy=policy)
