"""Stores uploaded files, reads them again, and removes them."""

import os
import secrets
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from msgspec import structs

from assay.core.errors import StorageError
from assay.data_gate import review_queue
from assay.data_gate.answers.stored import AnswerStore, Upload, UploadOptions
from assay.data_gate.uploads import decisions
from assay.data_gate.uploads.names import shown_name, split
from assay.data_gate.uploads.parse import READABLE, file_of
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor
from assay.judge.workspace import workspace_at
from assay.project.root import Directory


def receive(files: Sequence[tuple[str, BinaryIO]], directory: Directory) -> list[Upload]:
    """Stores all the files, or none. Then each is read by itself, so that a bad one does not spoil the others."""
    refuse_under_run(directory)
    now = datetime.now(UTC)
    batch = f"{now:%Y%m%d%H%M%S%f}{secrets.token_hex(3)}"
    uploads = []
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        written = list[Path]()
        try:
            for at, (sent, stream) in enumerate(files, 1):
                suffix = split(shown_name(sent, ()))[1].lower()
                size = stream.seek(0, os.SEEK_END)
                uploads.append(Upload(id=f"{batch}-{at:03}", name=sent, suffix=suffix, size=size, by=actor(), date=now))
                if suffix in READABLE:
                    written.append(file_of(workspace.project, uploads[-1]))
                    _keep(stream, written[-1])
            with workspace.transaction() as transaction:
                taken = {earlier.name for _, earlier in store.every(Upload)} | {*review_queue.sheets_in(store).values()}
                for at, upload in enumerate(uploads):
                    uploads[at] = structs.replace(upload, name=shown_name(upload.name, taken))
                    taken.add(uploads[at].name)
                    store.put(transaction, uploads[at], upload.id)
        except BaseException:
            for file in filter(Path.is_file, written):
                file.unlink()
            raise
        for upload in uploads:
            decisions.read(workspace, upload, is_asked_for=True)
    return uploads


def read_again(upload: Upload, options: UploadOptions, directory: Directory) -> None:
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        decisions.read(workspace, structs.replace(upload, options=options), is_asked_for=True)


def remove(uploads: Sequence[Upload], directory: Directory) -> None:
    """Removes the files and their questions. Decisions and answers stay on record."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            for upload in uploads:
                decisions.close(workspace, transaction, store.get(Upload, upload.id), "the upload was removed")
                store.put(transaction, Upload(), upload.id)
        for upload in uploads:
            file_of(workspace.project, upload).unlink(missing_ok=True)


def _keep(stream: BinaryIO, file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        stream.seek(0)
        with file.open("xb") as kept:
            shutil.copyfileobj(stream, kept)
            kept.flush()
            os.fsync(kept.fileno())
    except OSError as error:
        remedy = "none of the files was kept; tell an administrator, and upload them again"
        raise StorageError(f"the server cannot store the files: {error.strerror}", remedy) from None
