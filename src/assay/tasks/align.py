"""`assay align` moves a task on by the score that `alignment/` gives its tests."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assay.alignment.align import Alignment, as_json, score_alignment
from assay.code_gate.config import Settings, read_settings
from assay.core.decision import Decision
from assay.core.errors import AssayError, RefusedError
from assay.core.outcome import Outcome
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import projects_at
from assay.judge.workspace import Workspace
from assay.ledger.transaction import Transaction
from assay.project.files import relative_name
from assay.project.root import Directory, choose_project
from assay.tasks import state, task_store
from assay.tasks.open_task import TaskUpdate, task_at
from assay.tasks.state import MOVES, Event, Phase
from assay.tasks.task_store import Stage, read_task, save_stage, save_task

_GAPS_SHOWN = 5


def align(
    directory: Directory = ".",
    *,
    spec: Directory | Sequence[Directory] = (),
    threshold: float | None = None,
    confirm: bool = False,
) -> Alignment:
    """Score how well the tests cover the specification. It runs none of them. `spec` starts at `directory`."""
    if threshold is not None and not 0 <= threshold <= 100:
        raise AssayError(f"--threshold {threshold:g} is not a score", "give one from 0 to 100")
    refuse_under_run(directory)
    named = [
        os.path.abspath(Path(directory, path)) for path in ([spec] if isinstance(spec, str | os.PathLike) else spec)
    ]
    with task_at(directory) as (workspace, _):
        root = workspace.project.root
        places = [
            os.path.relpath(path, root) if Path(path).is_relative_to(root) else path
            for path in map(os.path.realpath, named)
        ]
        return _align(workspace, read_settings(root), Event.FALL_SHORT, places, threshold, confirm)


def align_for_an_agent(directory: Path, spec: Sequence[str]) -> dict[str, Any]:
    """An agent may name only the project's own files."""
    root = choose_project(projects_at(directory)).root
    start = directory.resolve()
    return as_json(align(directory, spec=[root / relative_name(root, str(start / name)) for name in spec]))


def require_alignment(workspace: Workspace, settings: Settings) -> None:
    alignment = _align(workspace, settings, Event.BLOCK, (), None, False)
    if alignment.decision.decision is not Outcome.PROCEED:
        gaps = "".join(f"\n  {gap.file}:{gap.line} {gap.message}" for gap in alignment.gaps[:_GAPS_SHOWN])
        raise RefusedError(
            f"nothing was frozen: the tests are not aligned: {alignment.decision.tool_results[0].summary}{gaps}",
            f"assay align lists every gap; or a person lets it go with assay approve {alignment.decision.id}",
        )


def _align(
    workspace: Workspace,
    settings: Settings,
    if_short: Event,
    places: Sequence[str],
    threshold: float | None,
    confirm: bool,
) -> Alignment:
    def move(transaction: Transaction, decision: Decision) -> None:
        event = Event.ALIGN if decision.decision is Outcome.PROCEED else if_short
        place = workspace.project.place
        task = read_task(workspace.ledger, place)
        if task is None or not task.is_open:
            save_stage(transaction, place, Stage(phase=MOVES[Phase.IDLE, event], decision=decision.id))
        elif (task.phase, event) in MOVES:
            update = TaskUpdate(transaction, task)
            update.move(state.aligned(task, event), event, f"decision {decision.id}")
            save_task(transaction, place, update.task)

    alignment = score_alignment(workspace, settings, places, threshold, confirm, move)
    task_store.sync_markers(workspace.ledger)
    return alignment
