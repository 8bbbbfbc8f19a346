"""A person who approves a changed test is not asked about it again, whichever base a later check has.

Each finding that needs a person gets a key, which binds what that person reads. Approving a decision accepts the keys
of its findings.
"""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache

from msgspec import Struct, structs
from tree_sitter import Node

from assay.code_gate.check_report import CheckReport
from assay.code_gate.examination import Examination
from assay.code_gate.files.contents import read_digest
from assay.code_gate.files.languages import CODE
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.wording import counted
from assay.judge.approvals import Approval, listed_signer
from assay.judge.case_key import result_digest
from assay.judge.decide import Submission, read_stored_decision
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.project.syntax import IMPORTS, tokens, walk
from assay.project.test_syntax.languages import read_source


class EarlierAnswers(Struct, frozen=True):
    """These were on record before the tests ran. The tests run the agent's code, which could add more."""

    ledger: Ledger
    folder: str
    approvals: list[Approval]  # the newest first
    ids: frozenset[str]

    @classmethod
    def read(cls, ledger: Ledger, folder: str) -> "EarlierAnswers":
        approvals = [entry.read(Approval) for entry in ledger.newest(EntryKind.APPROVAL)]
        approvals.sort(key=lambda approval: in_utc(approval.date), reverse=True)  # a fetched one is recorded late
        return cls(ledger, folder, approvals, frozenset(approval.id for approval in approvals))

    def accepted_keys(self, policy: Policy) -> dict[str, Approval]:
        """The last answer about a finding decides, so a rejection takes an approval back."""
        last: dict[str, Approval] = {}
        for stored in self.approvals:
            approval = structs.replace(stored, signer=listed_signer(stored, policy))
            counts = approval.signer is not None or policy.signers is None or approval.answer == "reject"
            if counts and approval.expires > datetime.now(UTC):
                last = dict.fromkeys(self._keys_answered_by(approval), approval) | last
        return {key: approval for key, approval in last.items() if approval.answer == "approve"}

    def _keys_answered_by(self, approval: Approval) -> Iterator[str]:
        if not self.ledger.has(approval.decision):
            return
        entry = self.ledger.get(approval.decision)
        if (entry.project, entry.key) == (self.folder, approval.case_key):
            for receipt in read_stored_decision(entry).receipts:
                yield from (finding.key for finding in self.ledger.get(receipt).read(Receipt).findings if finding.key)


def with_finding_keys(reports: Mapping[str, CheckReport], examination: Examination) -> dict[str, CheckReport]:
    @cache
    def contents(path: str) -> _JudgedFile:
        if path.endswith(CODE) and path in examination.now.seal:
            return split_into_tests(path, examination.now.read(path))
        return _JudgedFile(read_digest(examination.job.location.root, path)[0], {})

    def keyed(check: str, finding: Finding) -> Finding:
        if not finding.path:  # no file's contents could bind it
            return finding
        subject = contents(finding.path).as_seen_by(finding.test, is_gone=finding.code == "missing")
        return structs.replace(
            finding,
            key=digest_of((check, finding.code, ascii(finding.path), ascii(finding.test or finding.message), subject)),
        )

    return {
        name: structs.replace(report, findings=tuple(keyed(name, finding) for finding in report.findings))
        for name, report in reports.items()
    }


def with_earlier_answers(submission: Submission, answers: EarlierAnswers) -> Submission:
    submission = structs.replace(submission, unsigned_answers=answers.ids)
    asking = [receipt for receipt in submission.receipts if receipt.asks_a_person]
    if not asking:
        return submission
    accepted = answers.accepted_keys(submission.policy)
    lifted = {receipt.id: _without_accepted(receipt, accepted) for receipt in asking}
    return structs.replace(
        submission,
        receipts=tuple(lifted.get(receipt.id, receipt) for receipt in submission.receipts),
        # The case keeps its key, so that an answer to the whole of it still counts.
        meanings={receipt.id: result_digest(receipt) for receipt in asking} | dict(submission.meanings),
    )


def _without_accepted(receipt: Receipt, accepted: Mapping[str, Approval]) -> Receipt:
    approvals = {approval.id: approval for finding in receipt.findings if (approval := accepted.get(finding.key))}
    if not approvals:
        return receipt
    summaries = "; ".join(approval.summary for approval in approvals.values())
    # With the approvals in its input, this run is not taken for one that first failed and then passed.
    receipt = structs.replace(receipt, input=receipt.input | {"approvals": sorted(approvals)})
    if waiting := tuple(finding for finding in receipt.findings if finding.key not in accepted):
        note = f"{counted(len(receipt.findings) - len(waiting), 'more finding')}, {summaries}"
        return structs.replace(receipt, findings=waiting, notes=(*receipt.notes, note))
    headline = counted(len(receipt.findings), "approved change")
    return structs.replace(receipt, status=ToolStatus.PASS, summary=summaries, headline=headline, remedy="")


class _JudgedFile(Struct, frozen=True):
    shared: str  # a digest of all that is outside its tests, other than imports
    tests: dict[str, str]  # a digest of each test, by name

    def as_seen_by(self, test_id: str, is_gone: bool) -> object:
        """Another test of the file may change without undoing an approval, but a helper may not."""
        name = test_id.partition("::")[2]
        own = [digest for test, digest in self.tests.items() if name.startswith(test)]
        if own:
            return self.shared, own
        return None if is_gone and test_id else (self.shared, list(self.tests.values()))


def split_into_tests(path: str, contents: bytes) -> _JudgedFile:
    source = read_source(path, contents)
    spans = {
        test.name: _with_decorators(test.function) for test in source.tests() if test.function and not test.is_subtest
    }
    left_out = [*spans.values(), *(node for node in walk(source.root) if node.type in IMPORTS)]
    rest = bytearray(source.contents)
    for node in left_out:
        rest[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    return _JudgedFile(
        digest_of(ascii(bytes(rest).split())),
        {name: digest_of((str(node), list(tokens(node)))) for name, node in spans.items()},
    )


def _with_decorators(function: Node) -> Node:
    """Returns the whole statement that declares a test."""
    node = function
    while node.parent and node.parent.type not in ("module", "block", "program", "statement_block", "source_file"):
        node = node.parent
    return node
