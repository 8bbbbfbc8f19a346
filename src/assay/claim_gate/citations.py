"""Looking up what a claim cites. An agent only names evidence; what it is worth is found out here."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.calls import refusal
from assay.claim_gate.capabilities.capability import Capability, KnowledgeConfig
from assay.claim_gate.capabilities.contract import evaluate
from assay.claim_gate.capabilities.registry import Registry, UnknownCapabilityError
from assay.claim_gate.case_file import Citation, FiledClaim
from assay.claim_gate.facts import quoted
from assay.claim_gate.knowledge import Knowledge, contradiction
from assay.claim_gate.runs import CitedRuns, named_files
from assay.core.digest import digest_of, short_id
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind, Receipt, ToolStatus
from assay.judge.case_key import result_digest
from assay.judge.receipts import read_receipt
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger

LOOKUP = "assay.builtins.functions:lookup"
_SHORTEST_ID = 6
_KINDS = {"L1": EvidenceKind.TOOL, "L2": EvidenceKind.FACT, "L3": EvidenceKind.CLAUSE}


class Sources(Struct, frozen=True):
    """Where evidence comes from, according to one copy of assay.toml."""

    registry: Registry
    knowledge: KnowledgeConfig


class Citations:
    """The evidence of one case."""

    def __init__(
        self, baseline: CaseBaseline, ledger: Ledger, sources: Sources, trusted: Sources, context: Mapping[str, str]
    ) -> None:
        self._baseline = baseline
        self._ledger = ledger
        self._sources = sources
        self._trusted = trusted
        self._context = context
        self.runs = CitedRuns(baseline, ledger, sources.registry, trusted.registry)
        self.evidence: dict[str, Evidence] = {}
        self.meanings: dict[str, str] = {}
        self.receipts: dict[str, Receipt] = {}
        self.outputs: dict[str, Any] = {}  # of the calls just made, whole and with no secret redacted
        self.paths: set[str] = set()
        self.is_a_case = True  # a bare call claims only that the tool passes on its input

    def of(self, claim: FiledClaim, citation: Citation) -> str:
        """Returns the id of the evidence."""
        if citation.file:
            found = self._fact(citation.file, citation.quote or "")
        elif citation.clause:
            found = self._clause(claim, citation.clause)
        elif citation.receipt:
            found = self._receipt(claim, citation.receipt, citation.expect)
        else:
            found = _invalid(citation.call or "", self._why_not_called(claim, citation), "assay capability list")
        self.evidence[found.id] = found
        return found.id

    @cached_property
    def _knowledge(self) -> tuple[Knowledge, Knowledge]:
        """As it is now, and on the trusted side."""
        now = Knowledge.of(self._baseline.project, self._sources.knowledge)
        return now, now.at_base(self._baseline, self._trusted.knowledge)

    def _clause(self, claim: FiledClaim, clause_id: str) -> Evidence:
        """A change can neither write the clause that lets it proceed, nor do away with one that stands against it."""
        now, before = (knowledge.evidence(clause_id, self._context) for knowledge in self._knowledge)
        if claim.requested_action != "proceed":
            return before if now.need_verify and not before.need_verify else now
        if now.need_verify or now == before:
            return now
        remedy = f"cite a clause that applies at the base, or have a person approve {now.source} with this decision"
        self.meanings[name := f"{now.id}:new"] = now.id
        return structs.replace(now, id=name, unaccepted=True, remedy=remedy)

    def _fact(self, file: str, quote: str) -> Evidence:
        found = quoted(self._baseline.root, file, quote, self._baseline.before)
        self.paths.add(found.source)
        return found

    def _why_not_called(self, claim: FiledClaim, citation: Citation) -> str:
        try:
            capability = self._sources.registry.get(citation.call or "")
        except UnknownCapabilityError as error:
            return error.message
        return refusal(citation.call or "", capability, claim.owner_agent, citation.skill) or "it has not been called"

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
            capability = self._sources.registry.get(cited.capability)
        except UnknownCapabilityError:
            return _invalid(cited.capability, "it is no capability of this project", "assay capability list")
        if entry.project != self._baseline.project.folder:
            return _invalid(cited.capability, "it was made in another project", f"assay call {cited.capability}")
        run = self.runs.cite(cited, capability, is_just_made=cited.id in self.outputs)
        newest = self.receipts[run.receipt.id] = read_receipt(self._ledger, run.receipt.id)
        self.paths.update(self.runs.watched(capability, cited.input).digests if capability.watch is not None else ())
        found = run.evidence
        output = self.outputs.get(newest.id, newest.output)
        if expect is not None:
            holds = evaluate(expect, output) is True
            summary = f"{found.summary}; {expect} {'holds' if holds else 'does not hold'}"
            found = structs.replace(found, id=f"{found.id}:{short_id(expect)[:6]}", expect=holds, summary=summary)
        if capability.level != "L1" and found.status is not ToolStatus.NO_RESULT and not found.need_verify:
            found = self._below_l1(found, claim, newest, capability, output)
        meaning = (result_digest(newest), found.need_verify, expect, found.expect, found.at_base, *run.unwatched)
        self.meanings[found.id] = digest_of(meaning)
        return _by_what_it_examined(found, capability, newest) if self.is_a_case else found

    def _below_l1(
        self, found: Evidence, claim: FiledClaim, run: Receipt, capability: Capability, output: Any
    ) -> Evidence:
        """A capability that finds facts or clauses. What a built-in one found is held to this case as if cited."""
        if found.status is ToolStatus.FAIL:
            why = found.summary
        elif claim.type not in capability.claim_types:
            why = f"it does not cover {claim.type} claims"
        elif output is None:
            why = "its output was erased, or was too long to keep"
        elif capability.python == "assay.builtins.functions:fact":
            fact = self._fact(str(run.input.get("file")), str(run.input.get("quote", "")))
            return structs.replace(fact, id=found.id, expect=found.expect)
        elif capability.python == LOOKUP:
            clause = self._clause(claim, run.input.get("id") or output["clauses"][0]["id"])
            is_plain = clause == self._knowledge[0].evidence(clause.source, self._context)
            return structs.replace(clause, id=found.id if is_plain else f"{found.id}:{clause.id}", expect=found.expect)
        else:
            why = contradiction(output, self._context) if capability.level == "L3" else ""
        examined = self.runs.watched(capability, run.input).digests
        # An ignored file is not at the base either. It is passed over only among the files of the whole project.
        is_edited = self._baseline.changed.__contains__ if capability.watch is None else self._baseline.is_edited
        at_base = self._baseline.commit is not None and not any(map(is_edited, examined))
        kind = _KINDS[capability.level]
        return structs.replace(found, id=f"{found.id}:{claim.type}", kind=kind, need_verify=why, at_base=at_base)


def _by_what_it_examined(found: Evidence, capability: Capability, run: Receipt) -> Evidence:
    """For a tool that holds a file to a standard, as schema.validate does, when either was given inline."""
    if not capability.tool_input or found.status is not ToolStatus.PASS or found.need_verify:
        return found
    named = named_files(capability, run.input).keys()
    if inline := [key for key in capability.tool_input if key not in named]:
        remedy = f"name a file of the project as the {inline[0]}"
        return structs.replace(found, need_verify=f"its {inline[0]} is the caller's own", remedy=remedy)
    if capability.watch == () and named <= set(capability.tool_input):
        # It examined nothing of the project but the standard, so it shows only what that admits.
        return structs.replace(found, kind=EvidenceKind.FACT, at_base=True)
    return found


def _invalid(source: str, why: str, remedy: str) -> Evidence:
    return Evidence(
        id=short_id((source, why)),
        kind=EvidenceKind.TOOL,
        source=source,
        status=ToolStatus.NO_RESULT,
        need_verify=why,
        remedy=remedy,
    )
