"""What an agent is asked, and how it answers."""

import json
from enum import StrEnum
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct

from assay.core.digest import digest_of
from assay.data_gate.vocabulary import VERSIONS, Reason, Scalar


class Mode(StrEnum):
    REFERENCE_ONLY = "REFERENCE_ONLY"
    SCHEMA_CONSTRAINED = "SCHEMA_CONSTRAINED"


class PatchStatus(StrEnum):
    CANDIDATE = "CANDIDATE"
    NO_CANDIDATE = "NO_CANDIDATE"
    AMBIGUOUS = "AMBIGUOUS"


class Candidate(Struct, frozen=True):
    ref: str
    value: str


class CellTask(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One token that the parser could not read. It stands for every cell with the same role, token and context."""

    field_id: str
    owner: str
    role: str
    reason: Reason
    token: str
    mode: Mode
    candidates: tuple[Candidate, ...] | None = None
    schema: dict[str, Any] | None = None  # a JSON Schema of the value; a date is ISO text
    context: dict[str, str]
    evidence_refs: tuple[str, ...]


class Envelope(Struct, frozen=True, kw_only=True):
    version: str
    request_id: str
    observation_hash: str
    attempt: int
    idempotency_key: str


class RecoveryRequest(Envelope, frozen=True, kw_only=True, omit_defaults=True):
    """The cells that Assay asks about."""

    guidance: str = ""
    tasks: tuple[CellTask, ...]


class Patch(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The answer to one task. A CANDIDATE has one ref or one value, and any other status has neither."""

    field_id: str
    owner: str
    evidence_refs: tuple[str, ...]
    status: PatchStatus
    ref: str | None = None
    value: Scalar | None = None


class PatchSet(Envelope, frozen=True, kw_only=True):
    """The answers to a request, under its envelope."""

    patches: tuple[Patch, ...]


def candidate(role: str, value: str) -> Candidate:
    # For an object of strings with ASCII keys, this is RFC 8785's form.
    canonical = json.dumps({"role": role, "value": value}, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return Candidate(sha256(canonical.encode()).hexdigest(), value)


def request_for(observation_hash: str, attempt: int, guidance: str, tasks: tuple[CellTask, ...]) -> RecoveryRequest:
    version = VERSIONS["recovery"]
    request_id = digest_of((observation_hash, guidance, tasks))[:32]
    return RecoveryRequest(
        version=version,
        request_id=request_id,
        observation_hash=observation_hash,
        attempt=attempt,
        idempotency_key=digest_of((request_id, attempt, observation_hash, version)),
        guidance=guidance,
        tasks=tasks,
    )


def envelope_of(request: Envelope) -> dict[str, Any]:
    return {name: getattr(request, name) for name in Envelope.__struct_fields__}


def schemas() -> dict[str, dict[str, Any]]:
    return {"request": msgspec.json.schema(RecoveryRequest), "patches": msgspec.json.schema(PatchSet)}
