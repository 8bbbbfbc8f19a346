"""`assay restore` puts the frozen files back."""

from msgspec import Struct

from assay.code_gate.files.put_back import backup_folder, put_back
from assay.code_gate.files.seal import PackedSeal
from assay.code_gate.trusted.watch import changes_since, seal_project
from assay.core.wording import counted
from assay.guard.supervision import refuse_under_run
from assay.ledger.entry import EntryKind
from assay.project.root import Directory
from assay.tasks.open_task import OpenTask, open_task_at
from assay.tasks.verify import record_violations


class Restored(Struct, frozen=True):
    restored: tuple[str, ...]
    kept: str | None  # the folder with what they replaced


def restore(directory: Directory = ".") -> Restored:
    """Put the frozen files back as they were sealed, keeping a copy of what they replace."""
    refuse_under_run(directory)
    with open_task_at(directory) as open_task:
        return put_back_all(open_task)


def put_back_all(open_task: OpenTask) -> Restored:
    project = open_task.project
    terms = open_task.terms
    now = seal_project(project, terms)
    changes = changes_since(terms, now)
    kept = backup_folder(project.state)
    put_back(project.root, changes, PackedSeal(terms.seal, open_task.sealed), kept)
    restored = Restored(tuple(change.path for change in changes), str(kept) if kept.exists() else None)
    if changes:
        with open_task.transaction() as update:
            record_violations(open_task, update, changes, now.seal)
            summary = f"{counted(len(changes), 'file')} put back"
            update.transaction.append(EntryKind.RESTORE, summary, restored, key=open_task.task.id)
    return restored
