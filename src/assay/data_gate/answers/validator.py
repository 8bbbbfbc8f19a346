"""Checks whether a patch set answers a request, and which of its patches do. Nothing in it is trusted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from assay.data_gate.answers.protocol import CellTask, Envelope, Mode, Patch, PatchStatus, envelope_of
from assay.data_gate.column_types.base import ColumnType
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.vocabulary import FAULTS, PatchFault, Permission, Scalar, as_text

MAX_TEXT = 10_000


class RejectedPatch(Struct, frozen=True):
    field_id: str
    reason: PatchFault
    message: str
    sheet: str = ""


def rejected(field_id: str, fault: PatchFault, detail: str = "") -> RejectedPatch:
    return RejectedPatch(field_id[:200], fault, f"{FAULTS[fault]}: {detail}" if detail else FAULTS[fault])


def differing_keys(given: Mapping[str, Any], request: Envelope) -> list[str]:
    wanted = envelope_of(request).items()
    return [key for key, value in wanted if type(given.get(key)) is not type(value) or given[key] != value]


def validate(
    patches: Sequence[Any], tasks: Sequence[CellTask], observations: Observations
) -> tuple[dict[str, str], list[RejectedPatch]]:
    """Returns each valid value as text, by its task's field_id."""
    by_id = {task.field_id: task for task in tasks}
    ids = [str(patch.get("field_id", "")) if isinstance(patch, dict) else "" for patch in patches]
    counts = Counter(ids)
    values = {}
    refused = []
    for field_id, given in zip(ids, patches, strict=True):
        outcome = _value(given, by_id[field_id], observations) if field_id in by_id else _stray(field_id, observations)
        if counts[field_id] > 1 and not isinstance(outcome, PatchFault):
            outcome = PatchFault.REPEATED_ANSWER
        if isinstance(outcome, PatchFault):
            refused.append(rejected(field_id, outcome, _detail(outcome, given, by_id.get(field_id))))
        elif outcome is not None:
            values[field_id] = outcome
    return values, refused


def _detail(fault: PatchFault, given: Any, task: CellTask | None) -> str:
    if fault is PatchFault.OUTSIDE_SCHEMA and task and (task.schema or {}).get("format") == "date":
        return "it takes a day in its range, written as 2026-01-31"
    if fault is PatchFault.MALFORMED_PATCH:
        try:
            msgspec.convert(given, Patch)
        except msgspec.ValidationError as error:
            return str(error)[:200]
    return ""


def _stray(field_id: str, observations: Observations) -> PatchFault:
    if (place := observations.find(field_id)) is None:
        return PatchFault.UNKNOWN_FIELD if field_id else PatchFault.MALFORMED_PATCH
    if observations.permission(*place) is not Permission.RECOVERABLE:
        return PatchFault.LOCKED_FIELD
    return PatchFault.UNKNOWN_FIELD if place[0] in observations.plan.used else PatchFault.UNUSED_FIELD


def _value(given: dict[str, Any], task: CellTask, observations: Observations) -> str | PatchFault | None:
    if isinstance(given.get("value"), list | dict):
        return PatchFault.OUTSIDE_SCHEMA
    try:
        patch = msgspec.convert(given, Patch)
    except msgspec.ValidationError:
        return PatchFault.MALFORMED_PATCH
    if patch.owner != task.owner:
        return PatchFault.WRONG_OWNER
    if not set(patch.evidence_refs) <= set(task.evidence_refs):
        return PatchFault.UNKNOWN_EVIDENCE
    if patch.ref is None and patch.value is None:
        return PatchFault.NULL_ANSWER if patch.status is PatchStatus.CANDIDATE else None
    unwanted = patch.value if task.mode is Mode.REFERENCE_ONLY else patch.ref
    if unwanted is not None or patch.status is not PatchStatus.CANDIDATE:
        return PatchFault.WRONG_MODE
    if patch.value is None:
        return next(
            (candidate.value for candidate in task.candidates or () if candidate.ref == patch.ref),
            PatchFault.UNKNOWN_REF,
        )
    return _in_schema(patch.value, observations.column_types[task.role]) or PatchFault.OUTSIDE_SCHEMA


def _in_schema(value: Scalar, column_type: ColumnType) -> str | None:
    text = column_type.text_from_json(value)
    if text is None or len(text) > MAX_TEXT or not text.isprintable():
        return None
    return text if as_text(column_type.value_of(text)) == text else None
