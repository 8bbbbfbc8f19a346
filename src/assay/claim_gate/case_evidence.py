"""Hearing a case: making its calls, looking up its evidence, and asking the arbiter."""

import contextlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from msgspec import structs

from assay.claim_gate import calls
from assay.claim_gate import triggers as default_triggers
from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.registry import Registry, UnknownCapabilityError
from assay.claim_gate.case_file import CaseFile, Citation, FiledClaim
from assay.claim_gate.citations import LOOKUP, Citations, Sources
from assay.claim_gate.config import ClaimConfig
from assay.core.claims import Case
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.core.errors import AssayError, RefusedError
from assay.core.evidence import Receipt, ToolStatus
from assay.judge.approvals import approvals_of
from assay.judge.caller import fixed_agent, require_a_person
from assay.judge.constraints import Scope
from assay.judge.decide import Submission, keyed_case, read_stored_decision
from assay.judge.receipts import record_receipt
from assay.judge.violations import BLOCKED, Violation
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.project import git
from assay.project.config import CONFIG_FILE, read_config
from assay.project.conform import MismatchError, conform
from assay.project.files import relative_name
from assay.project.process import Progress
from assay.project.trusted_base import trusted_base

_TRUSTED = ("people", "triggers", "capabilities", "knowledge", "domain")
OnFailure = Callable[[Receipt], None]


class CaseEvidence:
    """Tools run as assay.toml defines them now. What a change could gain by editing that file comes from the base."""

    def __init__(self, workspace: Workspace, base: str | None) -> None:
        self.workspace = workspace
        self.base = base
        self.baseline = CaseBaseline(workspace.project, base)
        self.config = read_config(workspace.project.root, ClaimConfig)
        self.registry = Registry(self.config.capabilities)
        self._outputs: dict[str, Any] = {}

    @cached_property
    def policy(self) -> Policy:
        root = self.workspace.project.root
        listed = self._at_base.people.allowed_signers
        if listed and (signers := git.contents_at(root, self.base, listed)) is not None:
            return Policy(signers=signers.decode("utf-8-sig", "replace"))
        return Policy(signers=(self._at_base if listed else self.config).people.read_signers(root))

    @cached_property
    def _at_base(self) -> ClaimConfig:
        if not self.baseline.has_history:
            return self.config
        contents = self.baseline.before(CONFIG_FILE)
        tables: dict[str, Any] = {}
        with contextlib.suppress(ValueError):  # a slip there, since corrected, must not block every case
            for key, table in tomllib.loads(contents.decode("utf-8-sig")).items():
                with contextlib.suppress(MismatchError):
                    tables |= {key: getattr(conform({key: table}, ClaimConfig), key)} if key in _TRUSTED else {}
        return ClaimConfig(**tables)

    def may_call(self, name: str, agent: str, skill: str | None) -> str:
        """Why not, which goes on record; or nothing."""
        if why := calls.refusal(name, self.registry.get(name), agent, skill):
            refused = Violation(
                id=new_id(), time=datetime.now(UTC), agent=agent, operation="call", target=name, response=BLOCKED
            )
            with self.workspace.transaction() as transaction:
                transaction.append(EntryKind.VIOLATION, f"blocked: {why}", refused, id=refused.id)
        return why

    def call(
        self, wanted: Sequence[calls.CapabilityCall], progress: Progress, on_failure: OnFailure = lambda _: None
    ) -> list[Receipt]:
        made = calls.make_calls(self.baseline, wanted, progress, on_failure)
        self._outputs |= {receipt.id: receipt.output for receipt, _ in made}
        with self.workspace.transaction() as transaction:
            dated = ((structs.replace(receipt, date=datetime.now(UTC)), printed) for receipt, printed in made)
            return [record_receipt(transaction, receipt, {"output": printed}) for receipt, printed in dated]

    def calls_of(self, claim: FiledClaim, context: Mapping[str, str]) -> list[calls.CapabilityCall | None]:
        """For each citation, the call that it asks for and may make. Raises if a file or an input will not do."""
        return [self._call_of(claim, citation, context) for citation in claim.evidence]

    def with_calls_made(self, case: CaseFile, progress: Progress, on_failure: OnFailure) -> CaseFile:
        """With a receipt in place of each call that was allowed. No tool starts until every input is known to fit."""
        asked = [self.calls_of(claim, _context(case)) for claim in case.claims]
        distinct = {_name(call): call for some in asked for call in some if call}
        receipts = self.call(list(distinct.values()), progress, on_failure)
        ids = {name: receipt.id for name, receipt in zip(distinct, receipts, strict=True)}
        claims = []
        for claim, some in zip(case.claims, asked, strict=True):
            pairs = zip(claim.evidence, some, strict=True)
            cited = (Citation(receipt=ids[_name(call)], expect=one.expect) if call else one for one, call in pairs)
            claims.append(structs.replace(claim, evidence=tuple(cited)))
        return structs.replace(case, claims=tuple(claims))

    def citations(self, case: CaseFile) -> Citations:
        sources = Sources(self.registry, self.config.knowledge)
        trusted = Sources(Registry(self._at_base.capabilities), self._at_base.knowledge)
        cited = Citations(self.baseline, self.workspace.ledger, sources, trusted, _context(case))
        cited.outputs = self._outputs
        return cited

    def submission(self, case: CaseFile, cited: Citations) -> Submission:
        project = self.workspace.project
        claims = tuple(claim.citing(tuple(cited.of(claim, one) for one in claim.evidence)) for claim in case.claims)
        named = {relative_name(project.root, path) for path in case.paths}
        scope = Scope(project.folder, lambda: named | cited.paths | self._changed, project.root)
        triggers = {*case.triggers, *scope.triggers(self.config.triggers), *scope.triggers(self._at_base.triggers)}
        domains = {self.config.domain, self._at_base.domain}
        for run in cited.runs.cited:
            with contextlib.suppress(AssayError):
                before = Registry(self._at_base.capabilities).get(run.receipt.capability)
                domains.add(before.domain)
                if before.digest != run.receipt.definition and run.receipt.status is not ToolStatus.NO_RESULT:
                    triggers.update(before.triggers)
        notices = tuple(dict.fromkeys(run.edits for run in cited.runs.cited if run.edits))
        heard = Case(conflict=case.conflict, claims=claims, context=_context(case), notices=notices)
        found = Submission(
            case=structs.replace(heard, triggers=tuple(sorted(map(str, triggers)))),
            policy=self.policy,
            scope=scope,
            evidence=tuple(cited.evidence.values()),
            meanings=cited.meanings,
            earlier=tuple(cited.receipts.values()),
            implied_triggers=tuple(default_triggers.by_verdict(case, domains)) if cited.is_a_case else (),
        )
        return self._with_default_path_rules(found, scope, named) if cited.is_a_case else found

    def _with_default_path_rules(self, found: Submission, scope: Scope, named: set[str]) -> Submission:
        """A project's own rule for a trigger takes the default's place."""
        matches = default_triggers.by_path(named | self.baseline.changed, self.baseline)
        triggers = {str(name) for name, paths in matches.items() if paths and name not in self._at_base.triggers}
        paths = [path for name in matches if name in triggers for path in matches[name]]
        if not paths or self._was_answered_under_the_first_rules(found, paths):
            return structs.replace(found, implied_triggers=(*found.implied_triggers, *sorted(triggers)))
        scope.bind(paths)
        case = structs.replace(found.case, triggers=tuple(sorted(triggers.union(found.case.triggers))))
        return structs.replace(found, case=case)

    def _was_answered_under_the_first_rules(self, found: Submission, paths: Sequence[str]) -> bool:
        """Those had no default path rules, so the key of their answers lacks these files. Only their times tell."""
        ledger = self.workspace.ledger
        now = datetime.now(UTC)
        answers = approvals_of(ledger, keyed_case(ledger, found, now)[0].key)
        if not answers or answers[0].expires <= now:
            return False
        decision = read_stored_decision(ledger.get(answers[0].decision)).decision
        files = [self.baseline.root / path for path in paths]
        is_as_it_was = all(file.is_file() and file.stat().st_mtime <= decision.date.timestamp() for file in files)
        return decision.rules == 1 and is_as_it_was

    @property
    def _changed(self) -> set[str]:
        return self.baseline.differing | self.baseline.changed

    def _call_of(
        self, claim: FiledClaim, citation: Citation, context: Mapping[str, str]
    ) -> calls.CapabilityCall | None:
        try:
            if citation.file:
                relative_name(self.workspace.project.root, citation.file)
            if not citation.call or self.may_call(citation.call, claim.owner_agent, citation.skill):
                return None
            capability = self.registry.get(citation.call)
            given = (citation.input or {}) | (dict(context) if capability.python == LOOKUP else {})
            calls.check_input(self.workspace.project, citation.call, capability, given)
        except UnknownCapabilityError:
            return None
        except AssayError as error:
            raise AssayError(f"claim {claim.id}: {error.message}", error.remedy) from None
        return calls.CapabilityCall(citation.call, capability, given, claim.owner_agent)


def _context(case: CaseFile) -> dict[str, str]:
    return {key.lower(): value for key, value in case.context.items()}


def _name(call: calls.CapabilityCall) -> str:
    return digest_of((call.name, call.given))


def base_of(workspace: Workspace, revision: str | None = None) -> str | None:
    root = workspace.project.root
    if revision is None:
        return trusted_base(workspace.project) if workspace.project.repository else None
    if (commit := git.commit_of(root, revision)) is None:
        raise AssayError(f"--base {revision}: git knows no such commit", "check the name")
    if fixed_agent() and commit != base_of(workspace):
        require_a_person("choose the base of a case")
    return commit


def identity(agent: str | None) -> str:
    fixed = fixed_agent()
    if fixed and agent and agent != fixed:
        raise RefusedError(
            f"this is {fixed}, which cannot act as {agent}",
            "each agent files its own claims: assay case open, then case add",
        )
    if not (name := (fixed or agent or "").strip()):
        raise AssayError("say which agent this is", "add --agent NAME")
    return name
