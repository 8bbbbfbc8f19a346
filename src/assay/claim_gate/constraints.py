"""`assay constraint` adds, lifts and lists a person's standing constraints."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from assay.claim_gate.case_project import CaseProject, base_of
from assay.core.claims import ClaimType
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.guard.supervision import refuse_under_run
from assay.judge.answers import require_a_reason, require_the_future
from assay.judge.caller import actor, require_a_person
from assay.judge.constraints import Constraint, constraints_in_force, record_constraint, sign_constraint
from assay.judge.workspace import workspace_at
from assay.ledger.transaction import new_id
from assay.project.files import put
from assay.project.globs import globs_as_regex
from assay.project.names import CONSTRAINED
from assay.project.root import Directory


def add(
    text: str,
    directory: Directory,
    *,
    outcome: Outcome,
    expires: datetime | None,
    types: Sequence[ClaimType],
    triggers: Sequence[str],
    paths: Sequence[str],
    key: Path | None,
) -> Constraint:
    require_a_reason(text)
    globs_as_regex(paths, "--path")
    require_the_future(expires)
    scope = {"types": tuple(types), "triggers": tuple(triggers), "paths": tuple(paths)}
    return _record(directory, key, text=text, outcome=outcome, expires=expires, **scope)


def lift(constraint_id: str, directory: Directory, reason: str, key: Path | None) -> Constraint:
    require_a_reason(reason)
    prefix = constraint_id.strip()
    matches = [constraint for constraint in in_force(directory) if prefix and constraint.id.startswith(prefix)]
    if len(matches) != 1:
        raise AssayError(f"{constraint_id!r} does not name one constraint that is in force", "assay constraint list")
    return _record(directory, key, text=reason, outcome=matches[0].outcome, lifts=matches[0].id)


def in_force(directory: Directory) -> list[Constraint]:
    with workspace_at(directory) as workspace:
        policy = CaseProject(workspace, base_of(workspace)).policy
        return constraints_in_force(workspace.ledger, workspace.project.folder, policy, datetime.now(UTC))


def _record(directory: Directory, key: Path | None, **fields: Any) -> Constraint:
    require_a_person("add or lift a constraint")
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        policy = CaseProject(workspace, base_of(workspace)).policy
        draft = Constraint(id=new_id(), project=workspace.project.folder, by=actor(), date=datetime.now(UTC), **fields)
        constraint = sign_constraint(draft, key, policy)
        with workspace.transaction() as transaction:
            record_constraint(transaction, constraint)
        put(workspace.project.state / CONSTRAINED, constraint.id.encode())  # hooks do not open the ledger
        return constraint
