"""Opening a task, freezing it again, and ending it without a pass."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from assay.api.code.standing import Status, status_of
from assay.api.code.tasks import OpenTask, forgotten, open_task_at, refuse_if_forgotten, task_at, updating
from assay.api.preconditions import refuse_under_run, require_a_reason
from assay.api.workspace import Directory, Workspace, read_settings, with_timeout
from assay.code_gate.alignment.stage import save_stage
from assay.code_gate.config import Settings
from assay.code_gate.pack import Pack
from assay.code_gate.run import TestStatus
from assay.code_gate.seal import fingerprints, take_seal
from assay.code_gate.tasks import vault, violations
from assay.code_gate.tasks.freeze import amend, draw_up
from assay.code_gate.tasks.phases import Event, Phase
from assay.code_gate.tasks.task import MAX_FAILING, Task, after, nothing_frozen, phase_after, read_task, save_task
from assay.code_gate.terms import Terms
from assay.core.errors import AssayError
from assay.core.wording import counted, listed
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.project.process import Progress, silent

_RED = (TestStatus.FAILED, TestStatus.NOT_RUN)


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
            refuse_if_forgotten(workspace)
            return status_of(workspace, _open(workspace, Path(held_out) if held_out else None, timeout, progress))
        if held_out:
            raise AssayError("a task keeps the held-out tests of its first freeze", "leave out --held-out")
        return status_of(workspace, freeze_again(workspace, task, timeout, progress))


def freeze_again(workspace: Workspace, task: Task, timeout: float | None, progress: Progress) -> Task:
    project, entry_id = workspace.project, new_id()
    folder, first = vault.folder_of(project.state, task.id), vault.load_terms(workspace.ledger, task, first=True)
    with Pack(folder / vault.CONTENTS) as pack:
        terms = amend(project, _aligned_settings(workspace, timeout), first, pack, progress)
        pack.sync()
    digest = (
        vault.store_terms(folder, terms, entry_id)
        if terms
        else workspace.ledger.get(task.rebased_by or task.id).read(Task).terms
    )
    with updating(workspace, task) as change:
        sealed = after(
            change.task, Event.FREEZE, terms=digest, amended_by=entry_id if terms else task.rebased_by, waiting=None
        )
        change.task = structs.replace(_described(sealed, terms or first), last_decision=None)
        changed = counted(len(terms.amendments), "change") if terms else "no change"
        summary = f"{_summary(change.task)}; {changed} since the task's first freeze"
        change.transaction.append(EntryKind.FREEZE, summary, change.task, id=entry_id, key=task.id)
    return change.task


def rebase(directory: Directory, timeout: float | None, progress: Progress) -> tuple[Status, list[str]]:
    """Take in what a pull did to the frozen files, which are returned. This is a person's command."""
    from assay.code_gate.tasks.rebase import rebased

    refuse_under_run(directory)
    with open_task_at(directory) as held:
        workspace, task, entry_id = held.workspace, held.task, new_id()
        phase_after(task, Event.REBASE)
        terms, changes = rebased(
            workspace.project,
            with_timeout(read_settings(workspace.project.root), timeout),
            held.terms,
            held.sealed,
            progress,
        )
        held.sealed.sync()
        digest = vault.store_terms(vault.folder_of(workspace.project.state, task.id), terms, entry_id)
        with updating(workspace, task) as change:
            sealed = after(
                change.task, Event.REBASE, terms=digest, amended_by=entry_id, rebased_by=entry_id, installed={}
            )
            change.task = structs.replace(_described(sealed, terms), last_decision=None)
            summary = (
                f"{_summary(change.task)}; rebased, taking in {listed([one.path for one in changes]) or 'no test'}"
            )
            change.transaction.append(EntryKind.FREEZE, summary, change.task, id=entry_id, key=task.id)
        return status_of(workspace, change.task), [one.path for one in changes]


def unfreeze(directory: Directory = ".", *, reason: str) -> Status:
    """Close the task without a pass. This is a person's command."""
    require_a_reason(reason)
    refuse_under_run(directory)
    with task_at(directory) as (workspace, task):
        if task and task.is_open:
            with updating(workspace, task) as change:
                change.task = after(change.task, Event.UNFREEZE, waiting=None)
                change.transaction.append(EntryKind.UNFREEZE, reason, {"task": task.id, "reason": reason}, key=task.id)
            return status_of(workspace, change.task)
        if not (lost := forgotten(workspace)):
            raise nothing_frozen(task)
        with workspace.transaction() as transaction:
            for folder in lost:
                transaction.append(EntryKind.UNFREEZE, reason, {"task": folder.name, "reason": reason})
                vault.discard(folder)
        return status_of(workspace, None)


def take_in_installed(held: OpenTask, paths: Collection[str]) -> None:
    """Seal what `assay init` has just written, so that turning the guard on does not spoil an open task."""
    installed, _ = take_seal(held.workspace.project.root, held.terms.limits.boundary().select(paths), held.sealed)
    held.sealed.sync()
    if installed:
        with updating(held.workspace, held.task) as change:
            change.task = structs.replace(change.task, installed=change.task.installed | installed)
            summary = f"assay init wrote {', '.join(installed)}"
            change.transaction.append(EntryKind.FREEZE, summary, change.task, key=held.task.id)


def _open(workspace: Workspace, held_out: Path | None, timeout: float | None, progress: Progress) -> Task:
    project, task_id, settings = workspace.project, new_id(), _aligned_settings(workspace, timeout)
    with vault.draft(project, task_id) as draft:
        with Pack(draft / vault.CONTENTS) as pack:
            terms = draw_up(project, settings, held_out, pack, progress)
            pack.sync()
        digest, retries = vault.store_terms(draft, terms), settings.guard.retries
        task = Task(id=task_id, phase=Phase.FROZEN, opened=datetime.now(UTC), terms=digest, max_retries=retries)
        task = _described(task, terms)
        with workspace.transaction() as transaction:
            if (other := read_task(workspace.ledger, project.place)) and other.is_open:
                phase_after(task, Event.FREEZE)  # refused, as a second freeze is
            transaction.append(EntryKind.FREEZE, _summary(task), task, id=task_id)
            save_task(transaction, project.place, task)
            save_stage(transaction, project.place, None)
            violations.start_afresh(workspace.ledger, transaction, project.place)
            vault.write_marker(draft, project.place, task, terms)
            vault.folder_of(project.state, task_id).parent.mkdir(exist_ok=True)
            draft.rename(vault.folder_of(project.state, task_id))
    return task


def _aligned_settings(workspace: Workspace, timeout: float | None) -> Settings:
    settings = with_timeout(read_settings(workspace.project.root), timeout)
    if settings.alignment.gates_the_freeze:
        from assay.api.code.aligning import require_alignment

        require_alignment(workspace, settings)
    return settings


def _described(task: Task, terms: Terms) -> Task:
    red = [test.id for test in terms.inventory.tests if test.verdict in _RED]
    return structs.replace(
        task,
        command=terms.suite.shown,
        files=len(fingerprints(terms.seal)),
        tests=len(terms.inventory.tests),
        red=len(red),
        unloadable=terms.inventory.broken,
        seconds=terms.seconds,
        failing=(*terms.inventory.broken, *red)[:MAX_FAILING],
    )


def _summary(task: Task) -> str:
    return f"{counted(task.files, 'file')}, {counted(task.tests, 'test')}, {task.red} red"
