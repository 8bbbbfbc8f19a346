"""The functions behind the built-in capabilities. Each runs in the project's root, as anyone else's would."""

from pathlib import Path
from typing import Any

import msgspec

from assay.claim_gate.capabilities.schemas import misfits
from assay.claim_gate.config import ClaimConfig
from assay.claim_gate.facts import quoted
from assay.claim_gate.knowledge import Knowledge
from assay.core.errors import NoResultError
from assay.judge.workspace import workspace_at
from assay.project.config import read_config
from assay.project.documents import MAX_DOCUMENT, Document
from assay.project.files import relative_name

_MOST = 10


def fact(given: dict[str, Any]) -> dict[str, Any]:
    found = quoted(Path.cwd(), given["file"], given["quote"])
    return {"found": not found.need_verify, "file": found.source}


def validate(given: dict[str, Any]) -> dict[str, Any]:
    schema = _load(given["schema"]) if isinstance(given["schema"], str) else given["schema"]
    data = _load(str(given["file"])) if "file" in given else given["data"]
    if not isinstance(schema, dict) or all(key.startswith("$") and key != "$ref" for key in schema):
        raise NoResultError("the schema demands nothing", "give one that does")
    try:
        errors = [f"{place}: {why}" if place else why for place, why in misfits(schema, data)]
    except ValueError as error:
        raise NoResultError(f"the schema is unusable: {error}", "correct it") from None
    return {"valid": not errors, "errors": errors}


def lookup(given: dict[str, Any]) -> dict[str, Any]:
    """`region`, `discipline` and `date` say where the clauses must apply."""
    with workspace_at(".") as workspace:
        knowledge = Knowledge.of(workspace.project, read_config(workspace.project.root, ClaimConfig).knowledge)
    try:
        found = knowledge.search(given["query"]) if "query" in given else knowledge.named(given["id"])
        flaws = [(clause, knowledge.flaw(clause, given)) for clause in found]
    except ValueError as error:
        raise NoResultError(f"date: {error}", "correct it") from None
    return {
        "clauses": msgspec.to_builtins([clause for clause, why in flaws if not why][:_MOST]),
        "set_aside": [{"id": clause.id, "why": why} for clause, why in flaws if why][:_MOST],
    }


def _load(name: str) -> Any:
    try:
        with Path(relative_name(Path.cwd(), name)).open("rb") as file:
            return Document(file.read(MAX_DOCUMENT + 1), name).plain()
    except OSError as error:
        raise NoResultError(f"cannot read {name}: {error.strerror}", "name a file of the project") from None
