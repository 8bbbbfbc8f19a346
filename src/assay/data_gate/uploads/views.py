"""The current state of uploads, for the pages. Nothing here writes to the ledger."""

import contextlib
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.data_gate import review_queue
from assay.data_gate.answers.stored import AnswerStore, ReviewFlag, SheetAnswers, StoredAnswer, Trouble, Upload
from assay.data_gate.results.exports import export
from assay.data_gate.results.result import SheetResult
from assay.data_gate.uploads.decisions import has_its_decision
from assay.data_gate.uploads.parse import TroubleError, parse_upload
from assay.judge.workspace import workspace_at
from assay.project.root import Directory


class UploadStatus(Struct, frozen=True):
    upload: Upload
    questions: frozenset[str]  # the groups in its queue


class AnsweredQuestion(Struct, frozen=True):
    answer: StoredAnswer
    about: str
    token: str


class OpenedUpload(UploadStatus, frozen=True):
    results: Sequence[SheetResult]  # one for each tab that is read
    trouble: Trouble | None
    answers: Sequence[Sequence[AnsweredQuestion]] = ()  # likewise
    queued: Sequence[ReviewFlag] = ()

    @property
    def is_stale(self) -> bool:
        """Says whether the upload's decision or queue no longer matches its results."""
        flags = [flag for result in self.results for flag in result.flags]
        is_current = _subjects(flags) == _subjects(self.queued) and has_its_decision(self.upload, self.results)
        return bool(self.results) and not is_current


def batches(directory: Directory) -> list[str]:
    """Returns the ids of the batches, newest first."""
    with workspace_at(directory) as workspace:
        return sorted({name.rpartition("-")[0] for name in AnswerStore(workspace).names(Upload)}, reverse=True)


def statuses(wanted: Collection[str], directory: Directory) -> list[UploadStatus]:
    """Returns the status of the uploads with these ids, or in the batches with these ids."""
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        names = [name for name in store.names(Upload) if name in wanted or name.rpartition("-")[0] in wanted]
        return [
            UploadStatus(upload, _questions(store, upload)) for name in names if (upload := store.get(Upload, name)).id
        ]


def open_upload(status: UploadStatus, directory: Directory) -> OpenedUpload:
    upload = status.upload
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        try:
            results = parse_upload(workspace, upload).results(store)
        except TroubleError as error:
            return OpenedUpload(upload, status.questions, [], error.trouble)
        answers = [
            _answers(
                store.get(SheetAnswers, result.observations.hash).answers_in(review_queue.of_upload(upload.id, at)),
                result,
            )
            for at, result in enumerate(results)
        ]
        return OpenedUpload(upload, status.questions, results, None, answers, review_queue.flags_of(store, upload))


def result_behind(sheet: str, group: str, directory: Directory) -> tuple[Upload, SheetResult] | None:
    """Returns the upload that waits with this group, and its result of this name, if there is one."""
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        for upload in (store.get(Upload, name) for name in review_queue.uploads_in(store)):
            if sheet.startswith(upload.name) and group in _questions(store, upload):
                with contextlib.suppress(TroubleError):
                    for result in parse_upload(workspace, upload).results(store):
                        if result.sheet == sheet:
                            return upload, result
    return None


def export_bytes(results: Sequence[SheetResult], suffix: str, *, name_sheets: bool) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"result{suffix}")
        try:
            export(results, file, name_sheets=name_sheets)
        except AssayError as error:
            raise AssayError(error.message, "download it as CSV" if suffix == ".xlsx" else "try again") from None
        return file.read_bytes()


def _subjects(flags: Sequence[ReviewFlag]) -> set[tuple[object, ...]]:
    return {(flag.sheet, flag.row, flag.field, flag.reason, flag.token) for flag in flags}


def _questions(store: AnswerStore, upload: Upload) -> frozenset[str]:
    return frozenset(flag.group for flag in review_queue.flags_of(store, upload))


def _answers(answers: Mapping[str, StoredAnswer], result: SheetResult) -> list[AnsweredQuestion]:
    """Lists them in the order in which they were given."""
    questions: dict[object, AnsweredQuestion] = {}
    for field_id, answer in sorted(answers.items(), key=lambda item: item[1].serial):
        if (key := (answer.group, answer.serial, answer.value)) not in questions:
            about = "Rows"
            token = ""
            if place := result.observations.find(field_id.partition("+")[0]):
                about = result.observations.cell(*place) or place[0]
                token = result.view.column(place[0])[place[1]].token
            elif field_id.startswith("table:"):
                about = "Rows that were not read"
            elif field_id.startswith("row:"):
                about = f"Row {field_id.removeprefix('row:')}"
            questions[key] = AnsweredQuestion(answer, about, token)
    return list(questions.values())
