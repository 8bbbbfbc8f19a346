"""Uploads as they stand now. Looking records nothing."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct

from assay.api.data.uploads.deciding import store_of
from assay.api.data.uploads.reading import TroubleError, parsed, plans_of
from assay.api.workspace import Directory, workspace_at
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.data_gate.answers import queue
from assay.data_gate.answers.stored import Queue, Record, ReviewFlag, Store, Trouble, Upload
from assay.data_gate.results.exports import export
from assay.data_gate.results.result import Result


class Standing(Struct, frozen=True):
    upload: Upload
    questions: frozenset[str]  # the groups in its queue


class Answered(Struct, frozen=True):
    group: str
    about: str
    token: str
    value: str | None


class Opened(Struct, frozen=True):
    upload: Upload
    questions: frozenset[str]
    result: Result | None
    trouble: Trouble | None
    answers: Sequence[Answered] = ()
    queued: Sequence[ReviewFlag] = ()

    @property
    def is_stale(self) -> bool:
        """Whether its decision or its queue no longer tells how it stands."""
        result, upload = self.result, self.upload
        if result is None:
            return False
        if result.plan.digest != upload.plan_digest or _matters(result.flags) != _matters(self.queued):
            return True
        return result.digest != upload.result_digest and not (result.flags and upload.outcome == Outcome.ESCALATE)


def profile_names(directory: Directory) -> list[str]:
    with workspace_at(directory) as work:
        return [one.name for one in plans_of(work.project)]


def batches(directory: Directory) -> list[str]:
    """The newest first."""
    with workspace_at(directory) as work:
        return sorted({name.rpartition("-")[0] for name in store_of(work).names(Upload)}, reverse=True)


def standings(wanted: Collection[str], directory: Directory) -> list[Standing]:
    """Of the uploads and the batches with these ids."""
    with workspace_at(directory) as work:
        store = store_of(work)
        names = [one for one in store.names(Upload) if one in wanted or one.rpartition("-")[0] in wanted]
        return [Standing(one, _questions(store, one)) for name in names if (one := store.get(Upload, name)).id]


def opened(standing: Standing, directory: Directory) -> Opened:
    upload = standing.upload
    with workspace_at(directory) as work:
        store = store_of(work)
        try:
            result = parsed(work.project, upload).result(store)
        except TroubleError as error:
            return Opened(upload, standing.questions, None, error.trouble)
        answers = _answers(store.get(Record, result.seen.hash), result)
        return Opened(
            upload, standing.questions, result, None, answers, store.get(Queue, queue.of_upload(upload.id)).flags
        )


def result_behind(sheet: str, group: str, directory: Directory) -> tuple[Upload, Result] | None:
    """If the sheet of this name, which waits with this group, is an upload."""
    with workspace_at(directory) as work:
        store = store_of(work)
        for upload in (store.get(Upload, name) for name in queue.uploads_in(store)):
            if upload.name == sheet and group in _questions(store, upload):
                try:
                    return upload, parsed(work.project, upload).result(store)
                except TroubleError:
                    break
    return None


def exported(results: Sequence[Result], suffix: str, *, name_sheets: bool) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"result{suffix}")
        try:
            export(results, file, name_sheets=name_sheets)
        except AssayError as error:
            raise AssayError(error.message, "download it as CSV" if suffix == ".xlsx" else "try again") from None
        return file.read_bytes()


def _matters(flags: Sequence[ReviewFlag]) -> set[tuple[object, ...]]:
    return {(flag.row, flag.field, flag.reason, flag.token) for flag in flags}


def _questions(store: Store, upload: Upload) -> frozenset[str]:
    return frozenset(one.group for one in store.get(Queue, queue.of_upload(upload.id)).flags)


def _answers(record: Record, result: Result) -> list[Answered]:
    found: dict[tuple[str, str | None], Answered] = {}
    for field_id, answer in record.answers.items():
        if (key := (answer.group, answer.value)) not in found:
            about, token = "Rows", ""
            if place := result.seen.find(field_id.partition("+")[0]):
                about, token = result.seen.cell(*place) or place[0], result.view.column(place[0])[place[1]].token
            elif field_id.startswith("table:"):
                about = "Rows that were not read"
            elif field_id.startswith("row:"):
                about = f"Row {field_id.removeprefix('row:')}"
            found[key] = Answered(answer.group, about, token, answer.value)
    return list(found.values())
