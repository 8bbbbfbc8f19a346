"""The functions behind the built-in capabilities. Each runs in the project's root, as anyone else's would."""

import os
from pathlib import Path
from typing import Any

import msgspec

from assay.api.workspace import read_config, workspace_at
from assay.claim_gate.facts import own_file, quoted
from assay.claim_gate.knowledge import Knowledge
from assay.claim_gate.schemas import misfits
from assay.core.errors import NoResultError
from assay.core.evidence import ToolStatus
from assay.core.outcome import Outcome, most_cautious
from assay.project.documents import MAX_DOCUMENT, Document
from assay.project.process import silent

_MOST = 10


def tests(given: dict[str, Any]) -> dict[str, Any]:
    """What the checks found. It closes no task, and no person's answer changes it."""
    from assay.api.code.judging import checking
    from assay.api.code.tasks import open_task_at, task_at
    from assay.api.code.verdicts import look

    with task_at(".") as (workspace, task):
        if task and task.is_open:
            with open_task_at(".") as held, look(held) as now:
                found = now.gather(silent).submission
        else:
            found = checking(workspace.project, os.environ.get("ASSAY_BASE") or None)
    cited = [one for one in found.receipts if one.id in found.case.claims[0].evidence]
    verdicts = {ToolStatus.PASS: Outcome.PROCEED, ToolStatus.NO_RESULT: Outcome.HOLD}
    outcomes = [verdicts.get(one.status) or one.on_fail or Outcome.REVISE for one in cited]
    outcomes += [Outcome.HOLD] * any(one.examined != found.contents for one in cited)
    findings = [f"{one.path} {one.message}".strip() for receipt in cited for one in receipt.findings]
    return {
        "decision": most_cautious(outcomes),
        "checks": {one.capability: one.summary for one in cited},
        "findings": findings[:50],
    }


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
        knowledge = Knowledge.of(workspace.project, read_config(workspace.project.root).knowledge)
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
        with Path(own_file(Path.cwd(), name)).open("rb") as file:
            return Document(file.read(MAX_DOCUMENT + 1), name).plain()
    except OSError as error:
        raise NoResultError(f"cannot read {name}: {error.strerror}", "name a file of the project") from None
