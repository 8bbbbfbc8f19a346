"""`assay run` keeps a copy of the task out of the agent's reach, and repairs the state from it after each round."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from assay.code_gate.files.pack import Pack
from assay.guard.marker import read_marker
from assay.guard.state_folders import RUN_LOCK
from assay.judge import violations
from assay.judge.workspace import Workspace, workspace_of
from assay.ledger.entry import EntryKind
from assay.ledger.lock import is_locked, locked
from assay.ledger.transaction import new_id
from assay.project.files import sha256_of
from assay.tasks import state, task_store
from assay.tasks.open_task import OpenTask
from assay.tasks.state import Task
from assay.tasks.task_store import read_task, save_task
from assay.tasks.verify import found_violation


class ProtectedTask:
    """Whoever changes the task sets `task` too. Any other difference from the ledger's record is meddling."""

    def __init__(self, workspace: Workspace, task: Task, stack: contextlib.ExitStack) -> None:
        self.project = workspace.project
        self.answers = frozenset(entry.id for entry in workspace.ledger.newest(EntryKind.APPROVAL))
        self.folder = task_store.folder_of(workspace.project.state, task.id)
        self._stack = stack
        stack.enter_context(locked(self.folder / RUN_LOCK))
        self.adopt(workspace, task)

    def adopt(self, workspace: Workspace, task: Task) -> None:
        """Take a task that has just been frozen."""
        self.task = task
        self.terms = task_store.load_terms(workspace.ledger, task)
        self._entries = [
            workspace.ledger.get(name) for name in dict.fromkeys((task.id, task.rebased_by, task.amended_by)) if name
        ]
        files = (self.folder / task_store.CONTENTS, *self.folder.glob("terms*.json"))
        self._copies = {file: (self._copy(file), sha256_of(file)) for file in files}

    @contextlib.contextmanager
    def open_task(self) -> Iterator[OpenTask]:
        with workspace_of(self.project) as workspace:
            if not self._is_intact(workspace):
                self._put_right(workspace)
            with Pack(self.folder / task_store.CONTENTS) as sealed:
                yield OpenTask(workspace, self.task, self.terms, sealed)

    def _copy(self, file: Path) -> IO[bytes]:
        copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - it has no name to be found by
        with file.open("rb") as original:
            shutil.copyfileobj(original, copy)
        return copy

    def _is_intact(self, workspace: Workspace) -> bool:
        return (
            read_task(workspace.ledger, self.project.place) == self.task
            and all(file.is_file() and sha256_of(file) == digest for file, (_, digest) in self._copies.items())
            and read_marker(str(self.folder)) is not None
            and is_locked(self.folder / RUN_LOCK)
        )

    def _put_right(self, workspace: Workspace) -> None:
        place = self.project.place
        ledger = workspace.ledger
        if (other := read_task(ledger, place)) and other.id != self.task.id:
            task_store.discard(task_store.folder_of(self.project.state, other.id))
        task_store.discard(self.folder)
        self.folder.mkdir(parents=True)
        for file, (copy, _) in self._copies.items():
            with file.open("wb") as original:
                copy.seek(0)
                shutil.copyfileobj(copy, original)
        self._stack.enter_context(locked(self.folder / RUN_LOCK))
        self.task = state.meddled_with(self.task)
        meddling = found_violation(self.task, new_id(), "changed", "Assay's state")
        with workspace.transaction() as transaction:
            for entry in self._entries:
                if not ledger.has(entry.id):
                    summary = f"{entry.summary} (entered again)"
                    transaction.append(EntryKind.FREEZE, summary, entry.read(Task), id=entry.id)
            save_task(transaction, place, self.task)
            violations.record_violation(ledger, transaction, place, meddling)
        task_store.sync_markers(ledger)
