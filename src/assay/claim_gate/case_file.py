"""A case as agents write it."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from assay.claim_gate.capabilities.contract import require_expression
from assay.core.claims import Claim, ClaimType, Level, Severity, Trigger
from assay.core.outcome import Outcome
from assay.project.dates import read_date
from assay.project.redaction import hide_by_pattern

MAX_CLAIMS = 1000
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Text = Annotated[str, Meta(min_length=1, max_length=10_000)]

_GOES_WITH = {"call": ("input", "skill", "expect"), "receipt": ("expect",), "file": ("quote",), "clause": ()}


class Citation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    call: Name | None = None
    input: dict[str, Any] | None = None
    skill: Name | None = None
    receipt: Name | None = None
    expect: str | None = None
    file: Text | None = None
    quote: Text | None = None
    clause: Name | None = None

    def __post_init__(self) -> None:
        given = {name for name in self.__struct_fields__ if getattr(self, name) is not None}
        if len(kinds := given & _GOES_WITH.keys()) != 1:
            raise ValueError("expected exactly one of call, receipt, file and clause")
        if stray := given - kinds - set(_GOES_WITH[kind := min(kinds)]):
            raise ValueError(f"{min(stray)} does not go with {kind}")
        if self.file and not (self.quote or "").strip():
            raise ValueError("expected a quote from that file")
        if self.expect is not None:
            require_expression(self.expect)


class FiledClaim(Struct, frozen=True, kw_only=True):
    id: Name
    owner_agent: Name
    type: ClaimType
    statement: Text
    requested_action: Literal["proceed", "revise", "reduce", "stop", "escalate", "human_escalation"]
    evidence_level: Level | None = None
    evidence: Annotated[tuple[Citation, ...], Meta(max_length=100)] = ()
    assumptions: tuple[Text, ...] = ()
    need_verify: tuple[Text, ...] = ()
    blocking: bool = False
    severity: Severity = Severity.P1

    @property
    def asks_for_a_person(self) -> bool:
        return self.requested_action in ("escalate", "human_escalation")

    def citing(self, evidence: tuple[str, ...]) -> Claim:
        return Claim(
            id=self.id,
            owner_agent=self.owner_agent,
            type=self.type,
            statement=hide_by_pattern(self.statement),  # the case key must not depend on the environment
            requested_action=Outcome.ESCALATE if self.asks_for_a_person else Outcome(self.requested_action),
            evidence=evidence,
            evidence_level=self.evidence_level,
            assumptions=self.assumptions,
            need_verify=self.need_verify,
            blocking=self.blocking,
            severity=self.severity,
        )


class CaseFile(Struct, frozen=True, kw_only=True):
    conflict: Text = "Which claim stands?"
    triggers: tuple[Trigger, ...] = ()
    context: dict[str, str] = {}
    paths: tuple[Text, ...] = ()  # that it is about, besides those that it cites and those that have changed
    claims: Annotated[tuple[FiledClaim, ...], Meta(max_length=MAX_CLAIMS)] = ()

    def __post_init__(self) -> None:
        ids = sorted(claim.id for claim in self.claims)
        if twice := next((one for one, following in pairwise(ids) if one == following), None):
            raise ValueError(f"claims: two have the id {twice}; expected each to have its own")
        for written in (value for key, value in self.context.items() if key.lower() == "date"):
            read_date(written)
