"""Keeps an upload's bytes with the ledger."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from assay.data_gate.answers.stored import AnswerStore, Upload, UploadedBytes
from assay.judge.workspace import Workspace
from assay.ledger.blobs import MAX_BLOB
from assay.ledger.transaction import Transaction


def keep(workspace: Workspace, transaction: Transaction, upload: Upload, stream: BinaryIO) -> None:
    """Each blob starts with the upload's id, so that no two uploads share one."""
    stream.seek(0)
    mark = upload.id.encode()
    digest = sha256()
    blobs = []
    for piece in iter(partial(stream.read, MAX_BLOB - len(mark)), b""):
        digest.update(piece)
        blobs.append(transaction.adopt_blob(mark + piece))
    AnswerStore(workspace).put(transaction, UploadedBytes(digest=digest.hexdigest(), blobs=tuple(blobs)), upload.id)


@contextlib.contextmanager
def as_a_file(workspace: Workspace, upload: Upload) -> Iterator[Path]:
    """Yields a temporary copy. The path names no file if the bytes are gone."""
    stored = AnswerStore(workspace).get(UploadedBytes, upload.id)
    if not stored.digest:
        yield _earlier_file(workspace, upload)
        return
    with tempfile.TemporaryDirectory(prefix="assay-") as folder:
        file = Path(folder, upload.id + upload.suffix)
        digest = sha256()
        with file.open("wb") as copy:
            for name in stored.blobs:
                copy.write(piece := (workspace.ledger.blob_bytes(name) or b"")[len(upload.id) :])
                digest.update(piece)
        if digest.hexdigest() != stored.digest:
            file.unlink()
        yield file


def is_here(workspace: Workspace, upload: Upload) -> bool:
    stored = AnswerStore(workspace).get(UploadedBytes, upload.id)
    return bool(stored.digest) or _earlier_file(workspace, upload).is_file()


def discard(workspace: Workspace, transaction: Transaction, upload: Upload) -> None:
    store = AnswerStore(workspace)
    for name in store.get(UploadedBytes, upload.id).blobs:
        transaction.erase_blob(name)
    store.put(transaction, UploadedBytes(), upload.id)
    if (file := _earlier_file(workspace, upload)).is_file():
        file.unlink()


def _earlier_file(workspace: Workspace, upload: Upload) -> Path:
    """The first release kept uploads in the state folder."""
    return workspace.project.state / "uploads" / f"{upload.id}{upload.suffix}"
