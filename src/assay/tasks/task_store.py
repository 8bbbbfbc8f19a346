"""A task's record is in the ledger. Its terms, its sealed contents and the marker that hooks read are files."""

import contextlib
import shutil
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from assay.code_gate.files.seal import fingerprints
from assay.code_gate.suite.run import BYTECODE
from assay.code_gate.trusted.terms import Terms
from assay.core.errors import RefusedError, StorageError
from assay.guard.marker import MARKER, marker_bytes, read_marker
from assay.guard.state_folders import SEALS, write_atomically
from assay.ledger.entry import EntryKind
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.store import Ledger
from assay.ledger.stored_state import read_state
from assay.ledger.transaction import Transaction
from assay.project.config import CONFIG_FILE
from assay.project.files import private_folder
from assay.project.root import Project
from assay.tasks.state import TASK_FORMAT, Phase, Task

CONTENTS = "contents"
_KEY = "task "
_STAGE_FORMAT = 1


def folder_of(state: Path, task_id: str) -> Path:
    return state / SEALS / task_id


@contextlib.contextmanager
def draft(project: Project, task_id: str) -> Iterator[Path]:
    """A first freeze works in a draft, because hooks take any folder among the seals for an open task."""
    folder = project.state / f"draft-{task_id}"
    try:
        private_folder(project.state)
        folder.mkdir()
    except OSError as error:
        remedy = "check the disk's space and permissions; an agent may have to run this outside its sandbox"
        raise StorageError(f"cannot write to {project.state}: {error.strerror}", remedy) from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):  # a first freeze that fails leaves no trace
            if not SqliteLedger(project.state).exists():
                shutil.rmtree(project.state / BYTECODE, ignore_errors=True)
            project.state.rmdir()


def store_terms(folder: Path, terms: Terms, amended_by: str | None = None) -> str:
    data = msgspec.json.encode(terms)
    write_atomically(str(folder / _terms_file(amended_by)), data)
    return sha256(data).hexdigest()


def load_terms(ledger: Ledger, task: Task, *, first: bool = False) -> Terms:
    """The file is trusted only if the freeze's ledger entry has its digest."""
    amended_by = task.rebased_by if first else task.amended_by
    path = folder_of(ledger.folder, task.id) / _terms_file(amended_by)
    data = path.read_bytes() if path.is_file() else b""
    entry = ledger.get(amended_by or task.id)
    if entry.kind != EntryKind.FREEZE or sha256(data).hexdigest() != entry.read(Task).terms:
        raise RefusedError(
            f"the seal {path} is missing or was changed, so nothing can be verified",
            'a person ends the task with assay unfreeze --reason "…"',
        )
    terms = msgspec.json.decode(data, type=Terms)
    known_failing = (*terms.known_failing, *task.accepted)
    return structs.replace(terms, seal=terms.seal | task.installed, known_failing=known_failing)


def sync_markers(ledger: Ledger) -> None:
    """Bring every seal folder into line with the ledger. One that the ledger does not know is left on guard."""
    if any(_stale(ledger)):
        with ledger.exclusive():
            for folder, place, task in _stale(ledger):
                if task.is_open:
                    with contextlib.suppress(RefusedError):  # `verify` will say so; hooks keep what they have
                        write_marker(folder, place, task, load_terms(ledger, task))
                else:
                    discard(folder)


def discard(folder: Path) -> None:
    """The folder is renamed first, so that no hook sees half of it."""
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.parent.with_name(f"closed-{folder.name}")), ignore_errors=True)


def _stale(ledger: Ledger) -> Iterator[tuple[Path, str, Task]]:
    for place, task in all_tasks(ledger):
        if (folder := folder_of(ledger.folder, task.id)).is_dir():
            header = (read_marker(str(folder)) or ({}, b""))[0]
            if not task.is_open or not _marker_header(place, task).items() <= header.items():
                yield folder, place, task


def _marker_header(place: str, task: Task) -> dict[str, object]:
    return {"task": task.id, "place": place, "phase": task.phase.value, "frozen": task.is_frozen, "terms": task.terms}


def write_marker(folder: Path, place: str, task: Task, terms: Terms) -> None:
    limits = terms.boundary_rules
    header = _marker_header(place, task) | {
        "boundary": (limits.include, limits.exclude, limits.fixtures),
        "gate_files": (CONFIG_FILE, *limits.signers),
        "scratch": sorted(terms.scratch),
    }
    write_atomically(str(folder / MARKER), marker_bytes(header, dict(sorted(fingerprints(terms.seal).items()))))


def _terms_file(amended_by: str | None) -> str:
    return f"terms-{amended_by}.json" if amended_by else "terms.json"


def read_task(ledger: Ledger, place: str) -> Task | None:
    return read_state(ledger, _KEY + place, Task, TASK_FORMAT, "the task's record")


def all_tasks(ledger: Ledger) -> Iterator[tuple[str, Task]]:
    """Yields the newest task of each worktree and folder."""
    places = [key.removeprefix(_KEY) for key in ledger.state_keys(_KEY)]
    return ((place, task) for place in places if (task := read_task(ledger, place)))


def save_task(transaction: Transaction, place: str, task: Task) -> None:
    transaction.set_state(_KEY + place, task)


class Stage(Struct, frozen=True, kw_only=True):
    """A stage says how far alignment has come while no task is open. The first freeze ends it."""

    format: int = _STAGE_FORMAT
    phase: Phase
    decision: str


def read_stage(ledger: Ledger, place: str) -> Stage | None:
    return read_state(ledger, f"alignment {place}", Stage, _STAGE_FORMAT, "the alignment's record")


def save_stage(transaction: Transaction, place: str, stage: Stage | None) -> None:
    if stage:
        transaction.set_state(f"alignment {place}", stage)
    else:
        transaction.drop_state(f"alignment {place}")
