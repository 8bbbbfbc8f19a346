"""Names what a decision caught, and the rules that made it ask a person."""

from collections.abc import Iterator, Sequence

from assay.code_gate.suite.inventory import TEST_FIRST
from assay.core.claims import HANDOVER, SHEET_IS_READ, TESTS_COVER, TESTS_PASS
from assay.core.decision import MESSAGE
from assay.core.evidence import EvidenceKind, Receipt
from assay.core.outcome import Outcome
from assay.judge.decide import StoredDecision
from assay.tasks.waiting import topic_of

BLOCKED_EDITS = "blocked_edits"
_TRIGGER = "trigger:"
_LABELS = {
    "failing_tests": "Failing tests",
    "changed_tests": "Weakened or changed tests",
    "removed_tests": "Removed tests",
    "skipped_tests": "Skipped tests",
    "empty_tests": "New tests that prove nothing",
    "untested_code": "Code that tests miss",
    "rigging": "Rigged tests",
    "fitted_code": "Code fitted to the tests",
    "loosened_settings": "Loosened settings",
    "refuted_statements": "Refuted statements",
    "checker_findings": "Checkers' findings",
    "missing_packages": "Packages not installed",
    "out_of_scope": "Edits out of scope",
    BLOCKED_EDITS: "Blocked edits",
    "refused_claims": "Refused claims",
    "untested_requirements": "Untested requirements",
    "faulty_sheets": "Faults in sheets",
    # These only ask.
    "constraint": "Standing constraints",
    "question": "Agents' questions",
    "unsettled_claims": "Unsettled claims",
    "left_unfinished": "Work left unaccepted",
}
# Any other check of code is one of the project's own tools.
_BY_CHECK = {
    "seal": "changed_tests",
    "inventory": "failing_tests",
    "held-out": "failing_tests",
    "new-tests": "empty_tests",
    "coverage": "untested_code",
    "strength": "untested_code",
    "settings": "loosened_settings",
    "canary": "rigging",
    "probe": "rigging",
    "scan": "fitted_code",
    "dependencies": "missing_packages",
    "scope": "out_of_scope",
    MESSAGE: "refuted_statements",
}
_CHECKS_OF_TESTS = ("seal", "inventory")
_BY_CODE = {
    "missing": "removed_tests",
    "removed": "removed_tests",
    "skipped": "skipped_tests",
    "rewritten": "changed_tests",
}
_BY_TOPIC = {TESTS_COVER: "untested_requirements", SHEET_IS_READ: "faulty_sheets"}


def label_of(kind: str) -> str:
    return _LABELS.get(kind) or kind.removeprefix(_TRIGGER).replace("_", " ").capitalize()


def catches_in(stored: StoredDecision, failed: Sequence[Receipt]) -> Iterator[tuple[str, object]]:
    """Yields each kind that was caught, with what tells this catch from another."""
    decision = stored.decision
    topic = topic_of(stored)
    if decision.decision is Outcome.PROCEED or topic == HANDOVER:
        return
    if topic == TESTS_PASS:
        for receipt in failed:
            # A finding that needs a person stays while the work around it changes, and so the case does.
            yield from ((kind, finding_keys([receipt]) or decision.case_key) for kind in _kinds_of(receipt))
    elif decision.decision.refuses or (topic in _BY_TOPIC and failed):
        yield _BY_TOPIC.get(topic, "refused_claims"), decision.case_key


def finding_keys(failed: Sequence[Receipt]) -> list[str]:
    """Returns the keys by which a person accepts the findings, or none unless all can be accepted so."""
    keys = [finding.key if receipt.asks_a_person else "" for receipt in failed for finding in receipt.findings]
    return sorted(keys) if all(keys) else []


def rules_that_ask(stored: StoredDecision, failed: Sequence[Receipt]) -> frozenset[str]:
    decision = stored.decision
    topic = topic_of(stored)
    if decision.decision is not Outcome.ESCALATE:
        return frozenset({"question" if topic == HANDOVER else "left_unfinished"})
    triggers = (*stored.case.triggers, *(trigger for item in stored.evidence for trigger in item.triggers))
    rules = {_TRIGGER + trigger[:64] for trigger in triggers}
    asking = {name for ground in decision.grounds if ground.outcome is Outcome.ESCALATE for name in ground.evidence}
    if any(item.kind is EvidenceKind.CONSTRAINT and item.id in asking for item in stored.evidence):
        rules.add("constraint")
    if topic == TESTS_PASS:
        rules.update(kind for receipt in failed if receipt.asks_a_person for kind in _kinds_of(receipt))
    return frozenset(rules or {_BY_TOPIC.get(topic, "unsettled_claims")})


def _kinds_of(receipt: Receipt) -> set[str]:
    usual = _BY_CHECK.get(receipt.capability, "checker_findings")
    if receipt.capability not in _CHECKS_OF_TESTS or not receipt.findings:
        return {usual}
    # A red test that was written before its code is no fault.
    return {_BY_CODE.get(finding.code, usual) for finding in receipt.findings if finding.code != TEST_FIRST}
