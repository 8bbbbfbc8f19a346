"""Commands find a folder's task here, and store its next state in a transaction."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from assay.code_gate.files.pack import Pack
from assay.code_gate.trusted.terms import Terms
from assay.core.errors import NoResultError, RefusedError
from assay.guard.supervision import markers_over
from assay.judge.caller import projects_at
from assay.judge.workspace import Workspace, workspace_of
from assay.ledger.blobs import redact
from assay.ledger.entry import EntryKind
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.transaction import Transaction
from assay.project.root import Directory, Project, choose_project
from assay.tasks import task_store
from assay.tasks.state import Event, Task, nothing_frozen
from assay.tasks.task_store import read_task, save_task
from assay.tasks.working_tree import WorkingTree, open_working_tree


class OpenTask(Struct, frozen=True):
    """An open task comes with its terms and the contents of its frozen files."""

    workspace: Workspace
    task: Task
    terms: Terms
    sealed: Pack

    @property
    def project(self) -> Project:
        return self.workspace.project

    def working_tree(self) -> contextlib.AbstractContextManager[WorkingTree]:
        return open_working_tree(self.project, self.task, self.terms, self.sealed)

    def transaction(self) -> contextlib.AbstractContextManager["TaskUpdate"]:
        return transaction_on(self.workspace, self.task)


class TaskUpdate:
    """Whatever `task` is at the end of the transaction is stored."""

    def __init__(self, transaction: Transaction, task: Task) -> None:
        self.transaction = transaction
        self.task = task

    def move(self, moved: Task, event: Event, note: str) -> None:
        """Takes the task's next state, and enters the move in the ledger."""
        body = {"event": event, "from": self.task.phase, "to": moved.phase, "retries": moved.retries}
        summary = f"{event}, now {moved.phase}: {redact(note)}"
        self.transaction.append(EntryKind.PHASE, summary, body | {"note": redact(note)}, key=moved.id)
        self.task = moved


@contextlib.contextmanager
def transaction_on(workspace: Workspace, task: Task) -> Iterator[TaskUpdate]:
    with workspace.transaction() as transaction:
        current = read_task(workspace.ledger, workspace.project.place)
        if current is None or (current.id, current.terms, current.is_open) != (task.id, task.terms, True):
            raise NoResultError("the task was closed or frozen again meanwhile", "assay status")
        update = TaskUpdate(transaction, current)
        yield update
        save_task(transaction, workspace.project.place, update.task)
    task_store.sync_markers(workspace.ledger)


@contextlib.contextmanager
def task_at(directory: Directory) -> Iterator[tuple[Workspace, Task | None]]:
    """An open task above the directory wins, so that a new manifest in a subfolder leads nowhere else."""
    candidates = projects_at(directory)
    likely = choose_project(candidates)
    for project in (likely, *candidates):
        with workspace_of(project) as workspace:
            if (task := read_task(workspace.ledger, project.place)) and task.is_open:
                task_store.sync_markers(workspace.ledger)
                yield workspace, task
                return
    with workspace_of(likely) as workspace:
        task_store.sync_markers(workspace.ledger)
        yield workspace, read_task(workspace.ledger, likely.place)


@contextlib.contextmanager
def open_task_at(directory: Directory) -> Iterator[OpenTask]:
    with task_at(directory) as (workspace, task):
        if task is None or not task.is_open:
            refuse_if_lost(workspace)
            raise nothing_frozen(task)
        terms = task_store.load_terms(workspace.ledger, task)
        with Pack(task_store.folder_of(workspace.project.state, task.id) / task_store.CONTENTS) as sealed:
            yield OpenTask(workspace, task, terms, sealed)


def repair_markers(state: str) -> None:
    with SqliteLedger(Path(state)) as ledger:
        task_store.sync_markers(ledger)


def lost_seals(workspace: Workspace) -> list[Path]:
    """Returns the folders of seals that hooks enforce here, but whose tasks the ledger has lost."""
    state = workspace.project.state
    tasks = (marker.task for marker in markers_over(workspace.project.root) if Path(marker.state) == state)
    return [task_store.folder_of(state, task) for task in tasks if not workspace.ledger.has(task)]


def refuse_if_lost(workspace: Workspace) -> None:
    if lost_seals(workspace):
        raise RefusedError(
            f"a task is open here, but the ledger {workspace.ledger.name} has lost it",
            'put back a copy of the ledger; or a person ends the task with assay unfreeze --reason "…"',
        )
