"""Looks up what each claim cites. An agent only names its evidence, and this module finds out what it is worth."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from assay.claim_gate.capabilities.capability import KNOWLEDGE_LOOKUP, REPO_FACT, Capability
from assay.claim_gate.capabilities.contract import evaluate
from assay.claim_gate.capabilities.proof import PROOF_TOOL
from assay.claim_gate.capabilities.registry import UnknownCapabilityError
from assay.claim_gate.case_file import CaseFile, Citation, FiledClaim
from assay.claim_gate.case_project import CaseProject
from assay.claim_gate.cited_runs import CitedRuns
from assay.claim_gate.facts import check_quote
from assay.claim_gate.knowledge import Knowledge, contradiction
from assay.claim_gate.required import RequiredEvidence, newest_runs, required_evidence, required_for
from assay.core.digest import digest_of, short_id
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind, Receipt, ToolStatus
from assay.judge.case_key import result_digest
from assay.judge.receipts import read_receipt
from assay.ledger.entry import EntryKind
from assay.project.cached import cached_property

_SHORTEST_ID = 6


class CitedEvidence:
    """Looks up every citation of a case, and holds the evidence that they come to."""

    def __init__(
        self, project: CaseProject, case: CaseFile, new_receipts: Sequence[Receipt], *, is_bare_call: bool = False
    ) -> None:
        self.project = project
        self.case = case
        self.is_bare_call = is_bare_call  # `assay call` claims only that the tool passes on its input
        self._baseline = project.baseline
        self._ledger = project.workspace.ledger
        self._context = case.lowercase_context
        self._new_outputs = {receipt.id: receipt.output for receipt in new_receipts}  # whole, and not redacted
        proofs = [receipt for receipt in new_receipts if receipt.capability == PROOF_TOOL]
        self.runs = CitedRuns(project, proofs)
        self.evidence: dict[str, Evidence] = {}
        self.meanings: dict[str, str] = {}  # see Submission.meanings
        self.receipts = {receipt.id: read_receipt(self._ledger, receipt.id) for receipt in proofs}  # cited or not
        self.paths: set[str] = set()  # the files that the evidence comes from
        self.claims = tuple(
            claim.as_claim(tuple(self._look_up(claim, citation) for citation in claim.evidence))
            for claim in case.claims
        )
        for name in () if is_bare_call else required_for(project, case):
            newest = newest_runs(project, self.runs, name, new_receipts)
            self._add_required(required_evidence(project, self.runs, name, newest))

    def _add_required(self, required: RequiredEvidence) -> None:
        evidence = required.evidence
        self.evidence[evidence.id] = evidence
        self.meanings[evidence.id] = f"{evidence.source} is required"
        if run := required.run:
            self.runs.cited.append(run)  # so that its failure stays with the case
            self.receipts[run.receipt.id] = read_receipt(self._ledger, run.receipt.id)
            self.meanings[evidence.id] = digest_of(("required", result_digest(run.receipt), *run.unwatched))

    def _look_up(self, claim: FiledClaim, citation: Citation) -> str:
        """Adds the citation's evidence, and returns its id."""
        if citation.file:
            evidence = self._fact(citation.file, citation.quote or "")
        elif citation.clause:
            evidence = self._clause(claim, citation.clause)
        elif citation.receipt:
            evidence = self._receipt(claim, citation.receipt, citation.expect)
        else:
            name = citation.call or ""
            evidence = _invalid(name, self._why_not_called(name, claim, citation.skill), "assay capability list")
        self.evidence[evidence.id] = evidence
        return evidence.id

    @cached_property
    def _knowledge(self) -> tuple[Knowledge, Knowledge]:
        """The knowledge base as it is now, and at the base."""
        now = Knowledge.read(self._baseline.project, self.project.config.knowledge)
        return now, now.at_base(self._baseline, self.project.base_config.knowledge)

    def _clause(self, claim: FiledClaim, clause_id: str) -> Evidence:
        """A change can neither write the clause that lets it proceed, nor do away with one that stands against it."""
        now, before = (knowledge.evidence(clause_id, self._context) for knowledge in self._knowledge)
        if not claim.asks_to_proceed:
            return before if now.need_verify and not before.need_verify else now
        if now.need_verify or now == before:
            return now
        remedy = f"cite a clause that applies at the base, or have a person approve {now.source} with this decision"
        name = f"{now.id}:new"
        self.meanings[name] = now.id
        return structs.replace(now, id=name, unaccepted=True, remedy=remedy)

    def _fact(self, file: str, quote: str) -> Evidence:
        evidence = check_quote(self._baseline.root, file, quote, self._baseline.before)
        self.paths.add(evidence.source)
        return evidence

    def _why_not_called(self, name: str, claim: FiledClaim, skill: str | None) -> str:
        try:
            capability = self.project.registry.get(name)
        except UnknownCapabilityError as error:
            return error.message
        return capability.why_refused(name, claim.owner_agent, skill) or "it has not been called"

    def _receipt(self, claim: FiledClaim, name: str, expect: str | None) -> Evidence:
        try:
            entry = self._ledger.get(name) if len(name.strip()) >= _SHORTEST_ID else None
        except AssayError:
            entry = None
        if entry is None or entry.kind != EntryKind.RECEIPT:
            return _invalid(name, "no such receipt is on record", "call the tool: assay call CAPABILITY --agent NAME")
        cited = read_receipt(self._ledger, entry.id)
        self.receipts[cited.id] = cited
        try:
            capability = self.project.registry.get(cited.capability)
        except UnknownCapabilityError:
            return _invalid(cited.capability, "it is no capability of this project", "assay capability list")
        if entry.project != self._baseline.project.folder:
            return _invalid(cited.capability, "it was made in another project", f"assay call {cited.capability}")
        run = self.runs.cite(cited, capability, is_just_made=cited.id in self._new_outputs)
        newest = self.receipts[run.receipt.id] = read_receipt(self._ledger, run.receipt.id)
        if capability.watch is not None:
            self.paths.update(self.runs.watched(capability, cited.input).digests)
        evidence = run.evidence
        output = self._new_outputs.get(newest.id, newest.output)
        if expect is not None:
            holds = evaluate(expect, output) is True
            summary = f"{evidence.summary}; {expect} {'holds' if holds else 'does not hold'}"
            evidence = structs.replace(
                evidence, id=f"{evidence.id}:{short_id(expect)[:6]}", expect=holds, summary=summary
            )
        if capability.level != "L1" and evidence.status is not ToolStatus.NO_RESULT and not evidence.need_verify:
            evidence = self._fact_or_clause(evidence, claim, newest, capability, output)
        meaning = (
            result_digest(newest),
            evidence.need_verify,
            expect,
            evidence.expect,
            evidence.at_base,
            *run.unwatched,
        )
        self.meanings[evidence.id] = digest_of(meaning)
        return evidence if self.is_bare_call else _discount_inline_input(evidence, capability, newest)

    def _fact_or_clause(
        self, evidence: Evidence, claim: FiledClaim, run: Receipt, capability: Capability, output: Any
    ) -> Evidence:
        """Weighs the receipt of an L2 or L3 capability. What a built-in one found counts as if it were cited."""
        if evidence.status is ToolStatus.FAIL:
            why = evidence.summary
        elif claim.type not in capability.claim_types:
            why = f"it does not cover {claim.type} claims"
        elif output is None:
            why = "its output was erased, or was too long to keep"
        elif capability.python == REPO_FACT:
            fact = self._fact(str(run.input.get("file")), str(run.input.get("quote", "")))
            return structs.replace(fact, id=evidence.id, expect=evidence.expect)
        elif capability.python == KNOWLEDGE_LOOKUP:
            clause = self._clause(claim, run.input.get("id") or output["clauses"][0]["id"])
            is_as_now = clause == self._knowledge[0].evidence(clause.source, self._context)
            return structs.replace(
                clause, id=evidence.id if is_as_now else f"{evidence.id}:{clause.id}", expect=evidence.expect
            )
        else:
            why = contradiction(output, self._context) if capability.level == "L3" else ""
        examined = self.runs.watched(capability, run.input).digests
        # An ignored file is not at the base either. It is passed over only among the files of the whole project.
        is_edited = self._baseline.changed.__contains__ if capability.watch is None else self._baseline.is_edited
        at_base = self._baseline.commit is not None and not any(map(is_edited, examined))
        kind = EvidenceKind.FACT if capability.level == "L2" else EvidenceKind.CLAUSE
        return structs.replace(evidence, id=f"{evidence.id}:{claim.type}", kind=kind, need_verify=why, at_base=at_base)


def _discount_inline_input(evidence: Evidence, capability: Capability, run: Receipt) -> Evidence:
    """A tool that checks a file against a standard, as schema.validate does, shows less if either is inline."""
    if not capability.tool_input or evidence.status is not ToolStatus.PASS or evidence.need_verify:
        return evidence
    named = capability.named_files(run.input).keys()
    if inline := [key for key in capability.tool_input if key not in named]:
        remedy = f"name a file of the project as the {inline[0]}"
        return structs.replace(evidence, need_verify=f"its {inline[0]} is the caller's own", remedy=remedy)
    if capability.watch == () and named <= set(capability.tool_input):
        # It examined nothing of the project but the standard, so it shows only what that admits.
        return structs.replace(evidence, kind=EvidenceKind.FACT, at_base=True)
    return evidence


def _invalid(source: str, why: str, remedy: str) -> Evidence:
    return Evidence(
        id=short_id((source, why)),
        kind=EvidenceKind.TOOL,
        source=source,
        status=ToolStatus.NO_RESULT,
        need_verify=why,
        remedy=remedy,
    )
