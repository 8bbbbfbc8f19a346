"""Stores uploaded files, reads them again, and removes them."""

import contextlib
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import BinaryIO

from msgspec import structs

from assay.core.errors import StorageError
from assay.data_gate import review_queue
from assay.data_gate.answers.stored import (
    AnswerStore,
    SheetAnswers,
    Upload,
    UploadedBytes,
    UploadOptions,
    UsualEncoding,
)
from assay.data_gate.partners import encodings
from assay.data_gate.partners.catalog import catalog_of
from assay.data_gate.uploads import contents, decisions
from assay.data_gate.uploads.names import shown_name, split
from assay.data_gate.uploads.parse import MAX_SIZE, READABLE, forget_parses
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.transaction import Transaction
from assay.project.root import Directory


def receive(files: Sequence[tuple[str, BinaryIO]], directory: Directory, sizes: Mapping[int, int] = {}) -> list[Upload]:
    """Stores all the files, or none. Then each is read by itself, so that a bad one does not spoil the others.

    `sizes` has, by their place from 1, the sizes of files that were too large to send.
    """
    refuse_under_run(directory)
    now = datetime.now(UTC)
    batch = f"{now:%Y%m%d%H%M%S%f}{secrets.token_hex(3)}"
    uploads = []
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with _saying_that_nothing_was_kept(), workspace.transaction() as transaction:
            taken = {earlier.name for _, earlier in store.every(Upload)} | {*review_queue.sheets_in(store).values()}
            for at, (sent, stream) in enumerate(files, 1):
                taken.add(name := shown_name(sent, taken))
                suffix = split(name)[1].lower()
                size = max(stream.seek(0, os.SEEK_END), sizes.get(at, 0))
                uploads.append(Upload(id=f"{batch}-{at:03}", name=name, suffix=suffix, size=size, by=actor(), date=now))
                store.put(transaction, uploads[-1], uploads[-1].id)
                if suffix in READABLE and size <= MAX_SIZE:
                    contents.keep(workspace, transaction, uploads[-1], stream)
        for upload in uploads:
            _read(workspace, upload)
    return uploads


def _read(workspace: Workspace, upload: Upload) -> None:
    """Tries its partner's usual encoding on a file that is not UTF-8, and remembers one that a person chose."""
    store = AnswerStore(workspace)
    decisions.read(workspace, upload, is_asked_for=True)
    now = store.get(Upload, upload.id)
    if upload.options.encoding and now.id and not now.trouble:
        with workspace.transaction() as transaction:
            store.put(transaction, UsualEncoding(name=upload.options.encoding), now.profile)
    elif now.trouble and now.trouble.asks == "encoding" and not upload.options.encoding:
        with contents.as_a_file(workspace, upload) as file:
            usual = encodings.settled(file.read_bytes(), catalog_of(workspace).plans, store)
        if usual:
            options = structs.replace(upload.options, encoding=usual)
            decisions.read(workspace, structs.replace(upload, options=options), is_asked_for=True)


@contextlib.contextmanager
def _saying_that_nothing_was_kept() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        remedy = "none of the files was kept; tell an administrator, and upload them again"
        raise StorageError(f"the server cannot store the files: {error.message}", remedy) from None


def read_again(upload: Upload, options: UploadOptions, directory: Directory) -> None:
    """What a person said about one file may settle others of its batch, so those that wait are read too."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        _read(workspace, structs.replace(upload, options=options))
        if store.get(Upload, upload.id).trouble:
            return
        for name in store.names(Upload):
            if (
                name.startswith(f"{upload.batch}-")
                and (other := store.get(Upload, name)).trouble
                and other.trouble.asks
            ):
                _read(workspace, other)


def remove(uploads: Sequence[Upload], directory: Directory) -> None:
    """Removes the files and their questions. Decisions and answers stay on record."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            for upload in uploads:
                decisions.close(workspace, transaction, store.get(Upload, upload.id), "the upload was removed")
                _discard(workspace, transaction, upload)


def uploads_behind(workspace: Workspace, decision: str) -> list[Upload]:
    """Returns the upload that a decision was about, and any other with the same contents."""
    store = AnswerStore(workspace)
    every = [upload for _, upload in store.every(Upload)]
    own = [upload for upload in every if decision in (upload.decision, *upload.earlier_decisions)]
    digests = {store.get(UploadedBytes, upload.id).digest for upload in own} - {""}
    return [
        upload
        for upload in every
        if upload in own or (digests and store.get(UploadedBytes, upload.id).digest in digests)
    ]


def erase(workspace: Workspace, transaction: Transaction, upload: Upload) -> None:
    """Leaves nothing of the file: neither its bytes, nor its questions, nor the answers to them."""
    store = AnswerStore(workspace)
    decisions.clear_queues(store, transaction, upload)
    for observation_hash in upload.hashes:
        store.put(transaction, SheetAnswers(), observation_hash)
    _discard(workspace, transaction, upload)


def _discard(workspace: Workspace, transaction: Transaction, upload: Upload) -> None:
    AnswerStore(workspace).put(transaction, Upload(), upload.id)
    contents.discard(workspace, transaction, upload)
    forget_parses(upload)
