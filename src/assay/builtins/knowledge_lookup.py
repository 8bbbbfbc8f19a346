"""`knowledge.lookup` finds the clauses that match a query or have an id."""

from typing import Any

import msgspec

from assay.claim_gate.config import ClaimConfig
from assay.claim_gate.knowledge import Knowledge
from assay.core.errors import NoResultError
from assay.judge.workspace import workspace_at
from assay.project.config import read_config

_MAX_CLAUSES = 10


def lookup(given: dict[str, Any]) -> dict[str, Any]:
    """`region`, `discipline` and `date` say where the clauses must apply."""
    with workspace_at(".") as workspace:
        knowledge = Knowledge.read(workspace.project, read_config(workspace.project.root, ClaimConfig).knowledge)
    try:
        clauses = knowledge.search(given["query"]) if "query" in given else knowledge.with_references(given["id"])
        checked = [(clause, knowledge.why_inapplicable(clause, given)) for clause in clauses]
    except ValueError as error:
        raise NoResultError(f"date: {error}", "correct it") from None
    return {
        "clauses": msgspec.to_builtins([clause for clause, why in checked if not why][:_MAX_CLAUSES]),
        "set_aside": [{"id": clause.id, "why": why} for clause, why in checked if why][:_MAX_CLAUSES],
    }
