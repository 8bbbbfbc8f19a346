"""Loads what a report on a recorded decision shows. Nothing is decided or recorded here."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.judge.answers import LaterAnswer, answers_after
from assay.judge.decide import read_decision, read_stored_decision
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.store import Ledger
from assay.project import git
from assay.project.config import CONFIG_FILE
from assay.project.names import MANIFESTS
from assay.project.root import Directory, Project

if TYPE_CHECKING:
    from assay.alignment.score import RequirementRow

_SHOWN = ("diff", "output")  # not a sheet's cells, which stay out of whatever an agent may read


class Report(Struct, frozen=True, kw_only=True):
    """A decision with all that its Markdown, HTML, ADR and SARIF forms show."""

    decision: Decision
    later_answers: Sequence[LaterAnswer] = ()
    texts: Mapping[str, str | None] = {}  # "diff" and "output"; None for one that was erased
    files: Mapping[str, str] = {}  # each finding's path from the repository's top, if it is within
    anchor: str  # the file that stands for the project as a whole
    matrix: "Sequence[RequirementRow]" = ()
    matrix_problem: str = ""
    is_fresh: bool = True  # the files behind the matrix are those that were judged


def load_report(
    decision_id: str, directory: Directory, *, is_fresh: bool, matrix: "Sequence[RequirementRow] | None"
) -> Report:
    """If `matrix` is None, it is worked out from the files as they are now."""
    with workspace_at(directory) as workspace:
        entry = workspace.ledger.get(decision_id)
        decision = read_decision(workspace.ledger, entry)
        # One ledger serves every folder of a repository.
        project = Project(workspace.project.worktree / entry.project, workspace.project.repository)
        problem = ""
        if matrix is None:
            matrix, problem = _matrix(Workspace(project, workspace.ledger), decision)
        paths = {finding.path for receipt in decision.tool_results for finding in receipt.findings if finding.path}
        return Report(
            decision=decision,
            later_answers=answers_after(workspace.ledger, read_stored_decision(entry)),
            texts=texts_of(workspace.ledger, decision),
            files={path: name for path in paths if (name := _from_the_top(project, path))},
            anchor=_from_the_top(project, _anchor(project)) or CONFIG_FILE,
            matrix=matrix,
            matrix_problem=problem,
            is_fresh=is_fresh,
        )


def texts_of(ledger: Ledger, decision: Decision) -> dict[str, str | None]:
    """Returns the tests' diff and output, with None for one that was erased."""
    blobs = (receipt.blobs for receipt in decision.tool_results)
    return {name: ledger.blob(named[name]) for named in blobs for name in _SHOWN if name in named}


def _matrix(workspace: Workspace, decision: Decision) -> "tuple[list[RequirementRow], str]":
    from assay.alignment.align import matrix_now

    read = (receipt.input.get("specification") for receipt in decision.tool_results if not receipt.caller)
    try:
        return matrix_now(workspace, [name for names in read if names for name in names.split(", ")]), ""
    except (AssayError, OSError) as error:  # the decision stands, and so must its report
        return [], error.message if isinstance(error, AssayError) else str(error.strerror)


def _from_the_top(project: Project, path: str) -> str:
    """Resolves links, which code scanning does not follow. Returns "" for a path that leads out of the repository."""
    try:
        name = os.path.relpath(os.path.realpath(project.root / path), project.worktree).replace(os.sep, "/")
    except ValueError:
        return ""
    return "" if name.partition("/")[0] in (".", "..") else name


def _anchor(project: Project) -> str:
    for name in (CONFIG_FILE, *sorted(MANIFESTS), "README.md"):
        if (project.root / name).is_file():
            return name
    is_in_git = project.repository is not None and project.root.is_dir()
    return min(git.visible_files(project.root) if is_in_git else (), default=CONFIG_FILE)
