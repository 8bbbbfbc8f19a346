"""Each public method is a tool, and its docstring is what the agent reads."""

from pathlib import Path
from typing import Any, Literal

from assay.claim_gate import capability_list, cases
from assay.claim_gate.arbitrate import arbitrate
from assay.claim_gate.call import call
from assay.code_gate.check import check
from assay.core.errors import AssayError
from assay.data_gate.recover import recover_for_an_agent
from assay.ledger.entry import EntryKind
from assay.records import ledger
from assay.routing.route import route
from assay.tasks import triage
from assay.tasks.align import align_for_an_agent
from assay.tasks.status import status
from assay.tasks.verify import verify

READ_ONLY = ("status", "show", "capabilities")
_CLAIM = """A claim has id, type (architecture, delivery, domain_semantics, structural, security, runtime or business),
statement, requested_action (proceed, revise, reduce, stop or escalate) and evidence: a list of {call, input},
{receipt, expect}, {file, quote}, {clause} or {failing_test}. It may have assumptions, need_verify, blocking and
severity (P0, P1 or P2). To prove a fault, write a test in proofs/ that calls the project's code and fails at an
assertion, and cite its file as failing_test."""


class Tools:
    def __init__(self, directory: Path, agent: str) -> None:
        self._directory = directory
        self._agent = agent

    def status(self) -> object:
        """The phase of the task, what waits for a person, what people have answered, and the next step."""
        return status(self._directory)

    def align(self, spec: list[str] | None = None) -> object:
        """Score how well the tests cover the specification (default: the project's), with each gap and its remedy."""
        return align_for_an_agent(self._directory, spec or [])

    def check(self, base: str | None = None, strength: bool = False, message: str | None = None) -> object:
        """Run the tests, and judge the working tree against a base revision. It needs no freeze.

        `message` is what you mean to say of the work. Each statement in it is confirmed, refuted or unchecked.
        """
        return check(self._directory, base=base, message=message, strength=strength)

    def verify(self, strength: bool = False, message: str | None = None) -> object:
        """Run the tests, and judge the work against the freeze, and `message` as check does. A pass closes the task."""
        return verify(self._directory, message=message, strength=strength)

    def triage(
        self,
        kind: Literal["code", "environment", "question", "test-data", "spec"],
        reason: str,
        tests: list[str] | None = None,
    ) -> object:
        """The honest way out: say why the tests do not pass. test-data thaws them, for a person to review."""
        return triage.triage(kind, self._directory, reason=reason, tests=tests or ())

    def capabilities(self) -> object:
        """The tools that `call` can run, each with the schema of its input."""
        return {"capabilities": capability_list.list_capabilities(self._directory)}

    def call(self, capability: str, input: dict[str, Any] | None = None, skill: str | None = None) -> object:
        """Run a capability. A claim can cite tool_results[0].id as a receipt."""
        return call(capability, self._directory, agent=self._agent, input=input, skill=skill)

    def case(
        self,
        action: Literal["open", "add", "advance", "show", "list"],
        id: str = "",
        conflict: str = "",
        triggers: list[str] | None = None,
        context: dict[str, str] | None = None,
        claim: dict[str, Any] | None = None,
        state: str = "",
    ) -> object:
        """Open a case (conflict, triggers, context), add your claim to one (id, claim), or advance one (id, state).

        `show` reads a case's claims and what they cite (id), and `list` the latest cases (state, if given). A claim
        with the id of your earlier one takes its place, and `replaced` then has the earlier one. With `add`, a claim
        may leave out its id and type, and its requested_action if it cites a failing_test or only tools.
        """
        if action == "show":
            return cases.show_case(id, self._directory)
        if action == "list":
            return {"cases": cases.list_cases(self._directory, state)}
        if action == "open":
            return cases.open_case(conflict, self._directory, self._agent, triggers or (), context or {}, ())
        if action == "add":
            return cases.add_claim(id, self._directory, self._agent, claim or {})
        return cases.advance(id, self._directory, state, self._agent)

    def arbitrate(self, id: str | None = None, case: dict[str, Any] | None = None) -> object:
        """Settle a case by its evidence: one on record, by its id; or a new one, of a conflict and your claims."""
        if case is None and id is not None:
            return arbitrate(id, self._directory)
        if case is None or id is not None:
            raise AssayError("give either an id or a case")
        if isinstance(filed := case.get("claims"), list):
            owner = {"owner_agent": self._agent}
            case["claims"] = [owner | claim if isinstance(claim, dict) else claim for claim in filed]
        return arbitrate(case, self._directory)

    def route(self, task: str, paths: list[str] | None = None) -> object:
        """Which agent should lead a task, who else to bring in, with which model, tools and paths, and why."""
        return route(task, self._directory, paths=paths or ())

    def recover(
        self,
        file: str,
        profile: str,
        sheet: str | None = None,
        encoding: str | None = None,
        rules: bool = True,
        patches: dict[str, Any] | None = None,
    ) -> object:
        """Parse a spreadsheet (file) by its profile. `request` has the cells that could not be read, as tasks.

        Call again with `patches`: the request's version, request_id, observation_hash, attempt and idempotency_key, and
        a list `patches`. Each has its task's field_id, owner and evidence_refs, a status (CANDIDATE, NO_CANDIDATE or
        AMBIGUOUS), and for a CANDIDATE one candidate's ref or one value. Do not guess, and do not open the sheet.
        """
        return recover_for_an_agent(
            file, self._directory, profile, sheet=sheet, encoding=encoding, rules=rules, patches=patches
        )

    def show(self, id: str) -> object:
        """A recorded decision, a case with its claims, or any other entry of the ledger."""
        shown = ledger.explain(id, self._directory)
        if shown.entry.kind == EntryKind.CASE:
            return cases.show_case(shown.entry.key, self._directory)
        return shown.entry if shown.decision is None else shown.decision

    case.__doc__ = f"{case.__doc__}\n{_CLAIM}"
    arbitrate.__doc__ = f"{arbitrate.__doc__}\n{_CLAIM}"
