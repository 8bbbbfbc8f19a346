"""A person changes a value of an uploaded sheet that nobody asked about."""

import re

from msgspec import Struct

from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.data_gate import filing, resent_sheets, review_queue
from assay.data_gate.answers.resolver import AFTER_MERGE
from assay.data_gate.answers.stored import AnswerStore, Filing, Queue, ReviewFlag, StoredAnswer, UndoStep, Upload
from assay.data_gate.column_types.base import Reading
from assay.data_gate.results.result import SheetResult
from assay.data_gate.review import SettledError, keep_step, new_serial
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import decisions
from assay.data_gate.uploads.names import unnumbered
from assay.data_gate.uploads.parse import parse_upload
from assay.data_gate.vocabulary import Permission, as_text
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor
from assay.judge.workspace import workspace_at
from assay.ledger.entry import EntryKind
from assay.project.root import Directory

_ADDRESS = re.compile(r"([A-Z]{1,3})([0-9]{1,9})")


class FilledCell(Struct, frozen=True):
    group: ReviewGroup  # of this cell alone
    reading: Reading
    why_locked: str

    @property
    def fingerprint(self) -> str:
        return short_id((self.group.id, as_text(self.reading.value), self.reading.origin))


def cell_at(result: SheetResult, address: str) -> FilledCell | None:
    """Returns the cell of the result that has this address in the sheet, such as D5."""
    observations = result.observations
    if not (match := _ADDRESS.fullmatch(address := address.strip().upper())):
        return None
    row = int(match[2])
    name = next((name for name in result.shown if observations.cells(name, [row])[0] == address), "")
    if not (place := observations.find(f"{name}@{row}")):
        return None
    unit = place[1]
    level = result.plan.level_of[name]
    if unit not in result.view.units(level):
        return None
    field = result.plan.fields[name]
    why_locked = ""
    if field.permission is Permission.LOCKED:
        why_locked = "this column is locked for this kind of sheet, so that it always says what the partner wrote"
    elif observations.permission(name, unit) is Permission.LOCKED:
        why_locked = "this row says how things stood before an amendment, so it is locked"
    field_id = observations.field_id(name, unit) + (AFTER_MERGE if level == 0 and unit in result.view.merged else "")
    reading = result.view.column(name)[unit]
    flag = ReviewFlag(
        sheet=result.sheet,
        row=row,
        cell=address,
        field=name,
        field_id="" if why_locked else field_id,
        reason=reading.reason,
        message=why_locked,
        token=reading.token,
        group=short_id((result.sheet, observations.hash, field_id))[:10],
    )
    return FilledCell(
        ReviewGroup(id=flag.group, profile=result.plan.name, field=field, flags=[flag]), reading, why_locked
    )


def change(upload: Upload, tab: int, cell: FilledCell, typed: str | None, directory: Directory) -> None:
    """Gives the cell a new value, if it still is as the person saw it. The value is never remembered."""
    refuse_under_run(directory)
    group = cell.group
    flag = group.first
    value = group.read(typed)
    place = review_queue.of_upload(upload.id, tab)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        parsed = parse_upload(workspace, upload)
        with workspace.transaction() as transaction:
            if not (now := store.get(Upload, upload.id)).id:
                raise AssayError("the file was removed meanwhile", "upload it again")
            result = parsed.results(store)[tab]
            if cell_at(result, flag.cell or "") != cell:
                raise SettledError(f"{flag.cell} was changed meanwhile")
            observation_hash = result.observations.hash
            given = StoredAnswer(value, group.id, actor(), new_serial())
            earlier = filing.add(store, transaction, observation_hash, place, {flag.field_id: given})
            resent_sheets.note_a_change(store, transaction, unnumbered(now.name), result, place)
            was = as_text(cell.reading.value) or flag.token
            blobs = {"answer": transaction.put_blob(f"{was} → {'no value' if value is None else value}")}
            body = {"observations": [observation_hash], "fields": [flag.field_id], "alias": False, "blobs": blobs}
            summary = f"{group.id}: {group.profile}, {flag.field}: {flag.cell} changed"
            entry = transaction.append(EntryKind.REVIEW, summary, body, key=group.id)
            taken = Queue(observation_hash=observation_hash, decision=now.decision)
            filings = (Filing(name=place, taken=taken, earlier=earlier),)
            step = UndoStep(group=group.id, token=was, value=value, filings=filings, serial=given.serial)
            keep_step(store, transaction, step, entry.seq)
        decisions.read(workspace, now)
