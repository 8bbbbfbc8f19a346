"""`assay freeze` opens a task or seals it again, and `assay unfreeze` ends it without a pass."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from assay.code_gate.config import Settings, read_settings, with_timeout
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import take_seal
from assay.core.errors import AssayError
from assay.core.wording import counted, listed
from assay.guard.supervision import refuse_under_run
from assay.judge import violations
from assay.judge.answers import require_a_reason
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.project.process import Progress, silent
from assay.project.root import Directory
from assay.tasks import state, task_store
from assay.tasks.freeze_terms import amended_terms, record_terms
from assay.tasks.open_task import OpenTask, lost_seals, open_task_at, refuse_if_lost, task_at, transaction_on
from assay.tasks.state import Event, Task, nothing_frozen, phase_after
from assay.tasks.status import Status, status_of
from assay.tasks.task_store import read_task, save_stage, save_task


def freeze(
    directory: Directory = ".",
    *,
    held_out: Directory | None = None,
    timeout: float | None = None,
    progress: Progress = silent,
) -> Status:
    """Seal the tests, record a baseline and open a task. In a thawed task, seal them again."""
    refuse_under_run(directory)
    with task_at(directory) as (workspace, task):
        phase_after(task, Event.FREEZE)
        if task is None or not task.is_open:
            refuse_if_lost(workspace)
            return status_of(workspace, _open(workspace, Path(held_out) if held_out else None, timeout, progress))
        if held_out:
            raise AssayError("a task keeps the held-out tests of its first freeze", "leave out --held-out")
        return status_of(workspace, freeze_again(workspace, task, timeout, progress))


def freeze_again(workspace: Workspace, task: Task, timeout: float | None, progress: Progress) -> Task:
    project = workspace.project
    entry_id = new_id()
    folder = task_store.folder_of(project.state, task.id)
    first = task_store.load_terms(workspace.ledger, task, first=True)
    with Pack(folder / task_store.CONTENTS) as pack:
        terms = amended_terms(project, _aligned_settings(workspace, timeout), first, pack, progress)
        pack.sync()
    digest = (
        task_store.store_terms(folder, terms, entry_id)
        if terms
        else workspace.ledger.get(task.rebased_by or task.id).read(Task).terms
    )
    with transaction_on(workspace, task) as update:
        update.task = state.frozen_again(update.task, terms or first, digest, entry_id if terms else None)
        changed = counted(len(terms.amendments), "change") if terms else "no change"
        summary = f"{_summary(update.task)}; {changed} since the task's first freeze"
        update.transaction.append(EntryKind.FREEZE, summary, update.task, id=entry_id, key=task.id)
    return update.task


def rebase(directory: Directory, timeout: float | None, progress: Progress) -> tuple[Status, list[str]]:
    """Accept what a pull did to the frozen files, and return their paths. This is a person's command."""
    from assay.tasks.rebase_terms import rebased_terms

    refuse_under_run(directory)
    with open_task_at(directory) as open_task:
        workspace = open_task.workspace
        task = open_task.task
        entry_id = new_id()
        phase_after(task, Event.REBASE)
        terms, changes = rebased_terms(
            workspace.project,
            with_timeout(read_settings(workspace.project.root), timeout),
            open_task.terms,
            open_task.sealed,
            progress,
        )
        paths = [change.path for change in changes]
        open_task.sealed.sync()
        digest = task_store.store_terms(task_store.folder_of(workspace.project.state, task.id), terms, entry_id)
        with transaction_on(workspace, task) as update:
            update.task = state.rebased(update.task, terms, digest, entry_id)
            summary = f"{_summary(update.task)}; rebased, taking in {listed(paths) or 'no test'}"
            update.transaction.append(EntryKind.FREEZE, summary, update.task, id=entry_id, key=task.id)
        return status_of(workspace, update.task), paths


def unfreeze(directory: Directory = ".", *, reason: str) -> Status:
    """Close the task without a pass. This is a person's command."""
    require_a_reason(reason)
    refuse_under_run(directory)
    with task_at(directory) as (workspace, task):
        if task and task.is_open:
            with transaction_on(workspace, task) as update:
                update.task = state.unfrozen(update.task)
                update.transaction.append(EntryKind.UNFREEZE, reason, {"task": task.id, "reason": reason}, key=task.id)
            return status_of(workspace, update.task)
        if not (lost := lost_seals(workspace)):
            raise nothing_frozen(task)
        with workspace.transaction() as transaction:
            for folder in lost:
                transaction.append(EntryKind.UNFREEZE, reason, {"task": folder.name, "reason": reason})
                task_store.discard(folder)
        return status_of(workspace, None)


def seal_installed(open_task: OpenTask, paths: Collection[str]) -> None:
    """Seal what `assay init` has just written, so that turning the guard on does not spoil an open task."""
    installed, _ = take_seal(
        open_task.project.root, open_task.terms.boundary_rules.boundary().select(paths), open_task.sealed
    )
    open_task.sealed.sync()
    if installed:
        with open_task.transaction() as update:
            update.task = state.with_installed(update.task, installed)
            summary = f"assay init wrote {', '.join(installed)}"
            update.transaction.append(EntryKind.FREEZE, summary, update.task, key=open_task.task.id)


def _open(workspace: Workspace, held_out: Path | None, timeout: float | None, progress: Progress) -> Task:
    project = workspace.project
    task_id = new_id()
    settings = _aligned_settings(workspace, timeout)
    with task_store.draft(project, task_id) as draft:
        with Pack(draft / task_store.CONTENTS) as pack:
            terms = record_terms(project, settings, held_out, pack, progress)
            pack.sync()
        task = state.opened(
            task_id, datetime.now(UTC), terms, task_store.store_terms(draft, terms), settings.guard.retries
        )
        with workspace.transaction() as transaction:
            if (other := read_task(workspace.ledger, project.place)) and other.is_open:
                phase_after(task, Event.FREEZE)  # refused, as a second freeze is
            transaction.append(EntryKind.FREEZE, _summary(task), task, id=task_id)
            save_task(transaction, project.place, task)
            save_stage(transaction, project.place, None)
            violations.reset_counts(workspace.ledger, transaction, project.place)
            task_store.write_marker(draft, project.place, task, terms)
            task_store.folder_of(project.state, task_id).parent.mkdir(exist_ok=True)
            draft.rename(task_store.folder_of(project.state, task_id))
    return task


def _aligned_settings(workspace: Workspace, timeout: float | None) -> Settings:
    settings = with_timeout(read_settings(workspace.project.root), timeout)
    if settings.alignment.gates_the_freeze:
        from assay.tasks.align import require_alignment

        require_alignment(workspace, settings)
    return settings


def _summary(task: Task) -> str:
    return f"{counted(task.files, 'file')}, {counted(task.tests, 'test')}, {task.red} red"
