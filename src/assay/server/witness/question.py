"""Tells when two pushed verdicts put the same question to a person."""

from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.core.evidence import Receipt
from assay.core.outcome import Outcome
from assay.judge.decide import StoredDecision, failed_receipts, read_stored_decision
from assay.judge.receipts import read_receipt
from assay.ledger.entry import Entry, EntryKind
from assay.ledger.store import Ledger
from assay.tasks import waiting


def question_of(copy: Ledger, entry: Entry, stored: StoredDecision) -> str | None:
    """Returns a digest of what the page shows of an escalated change, or None if no other ledger may share its answer.

    An agent can push any key beside a harmless story. So the digest has the words and the diff too, as the server
    has them.
    """
    decision = stored.decision
    if (
        decision.decision is not Outcome.ESCALATE
        or not waiting.is_a_change(stored)
        or waiting.needs_a_signature(stored)
    ):
        return None
    try:
        failed = [read_receipt(copy, receipt.id) for receipt in failed_receipts(copy, stored)]
    except AssayError:
        return None
    grounds = [(ground.rule, ground.outcome, ground.reason) for ground in decision.grounds]
    against = [ground for ground in grounds if ground[1] is not Outcome.PROCEED]
    contents = "" if waiting.asks_only_about_findings(stored, failed) else decision.case_key
    return digest_of(ascii((entry.project, against, [_as_shown(copy, receipt) for receipt in failed], contents)))


def questions_about(copy: Ledger, case_key: str) -> set[str]:
    """Returns what a case has asked. An answer may name any of its decisions, even one that an approval let proceed."""
    entries = copy.newest(EntryKind.DECISION, case_key)
    return {question for entry in entries if (question := question_of(copy, entry, read_stored_decision(entry)))}


def _as_shown(copy: Ledger, receipt: Receipt) -> object:
    """Leaves out what a run printed, which differs each time."""
    findings = [
        (finding.code, finding.path, finding.test, finding.message, finding.key, finding.edit)
        for finding in receipt.findings
    ]
    return receipt.capability, findings, copy.blob(receipt.blobs.get("diff", ""))
