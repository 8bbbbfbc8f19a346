"""The review queue, and what a person's answers do to it."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.data_gate.answers.habits import Lessons
from assay.data_gate.answers.scope import ABOUT_THE_CELL, is_a_footnote
from assay.data_gate.answers.stored import (
    DROP,
    HEADINGS,
    VERDICTS,
    AnswerStore,
    Queue,
    ReviewFlag,
    SheetAnswers,
    UndoStep,
    Upload,
    place_of,
)
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.results.result import SheetResult
from assay.data_gate.vocabulary import REASONS, Reason, Value, as_text
from assay.ledger.transaction import Transaction

_UPLOAD = "//upload/"  # no file's name starts so, and a run on a file of the same name leaves an upload's queue alone


class ReviewGroup(Struct, frozen=True, kw_only=True):
    """The flags with the same profile, field, token and context, in one sheet or in those that came together."""

    id: str
    profile: str
    field: Field | None
    flags: list[ReviewFlag]

    @property
    def first(self) -> ReviewFlag:
        return self.flags[0]

    @property
    def suggestion(self) -> str | None:
        suggested = {flag.suggestion for flag in self.flags} - {None}
        return suggested.pop() if len(suggested) == 1 else None

    @property
    def suggested(self) -> list[ReviewFlag]:
        """Lists the flags that have the group's suggestion. In another flag's row, the value may fail a check."""
        return [flag for flag in self.flags if flag.suggestion and flag.field_id] if self.suggestion else []

    @property
    def can_be_remembered(self) -> bool:
        return self.first.reason not in ABOUT_THE_CELL or self._is_a_footnote

    @property
    def _is_a_footnote(self) -> bool:
        return all(is_a_footnote(flag.reason, flag.token) and flag.token == self.first.token for flag in self.flags)

    @property
    def may_be_a_habit(self) -> bool:
        if self.field is None:
            return self._is_a_footnote
        return Lessons(self.field).may_be_a_habit(self.first.reason, self.first.token)

    def is_a_habit(self, value: str | None) -> bool:
        """Says whether this stored value is safe to remember without being told to."""
        if self.field is None:
            return self._is_a_footnote and value == DROP
        return Lessons(self.field).is_a_habit(self.first.reason, self.first.token, value)

    @property
    def can_drop_rows(self) -> bool:
        return self.first.reason is Reason.STRUCK_OUT

    @property
    def parts(self) -> list[list[ReviewFlag]]:
        """Splits the group into the parts that can have answers of their own: each cell, or each set of rows."""
        parts: dict[tuple[str, str], list[ReviewFlag]] = {}
        for flag in self.flags:
            parts.setdefault((flag.sheet, flag.field_id), []).append(flag)
        return list(parts.values())

    @property
    def rival_values(self) -> list[Value]:
        """Lists each way to read 03/04/26 or 1,234 that the field allows. These are offered, and never applied."""
        if self.field is None:
            return []
        column_type = column_type_of(self.field)
        rivals = column_type.rival_values(self.first.token, self.first.reason)
        return list(filter(column_type.is_in_range, dict.fromkeys(rivals)))

    def as_typed(self, value: str) -> str:
        """Spells a stored value so that `read` gives it back."""
        return column_type_of(self.field).as_typed(value) if self.field else value

    def read(self, typed: str | None) -> str | None:
        """Converts what a person typed to its stored form. None says that the cell has no value."""
        if not self.first.field_id:
            raise AssayError("this can be corrected only in the sheet or the profile", self.first.message)
        if self.field is None:
            if (verdict := (typed or "").strip().lower()) not in VERDICTS[self.first.reason]:
                raise AssayError(f"the answer is {' or '.join(VERDICTS[self.first.reason])}")
            return verdict
        if typed is None and self.field.required:
            raise AssayError(f"{self.first.field} is required, so it needs a value", "give one, or correct the sheet")
        if typed is None:
            return None
        (reading,) = column_type_of(self.field, [typed]).readings()
        if reading.value is None:
            remedy = f"the choices are {listed([*map(str, self.field.choices)], 20)}" if self.field.choices else ""
            raise AssayError(f"{typed!r} is no {self.first.field}: {REASONS[reading.reason]}", remedy)
        return as_text(reading.value)


def groups(store: AnswerStore) -> list[ReviewGroup]:
    by_id: dict[str, ReviewGroup] = {}
    for _, queue in store.every(Queue):
        for flag in queue.flags:
            if flag.group not in by_id:
                field = queue.fields.get(flag.field or "")
                by_id[flag.group] = ReviewGroup(id=flag.group, profile=queue.profile, field=field, flags=[])
            by_id[flag.group].flags.append(flag)
    return list(by_id.values())


def post(
    store: AnswerStore,
    transaction: Transaction,
    results: Iterable[tuple[str, SheetResult]],
    unreadable: Sequence[ReviewFlag],
    decision: str,
) -> None:
    """Replaces what earlier runs on these sheets left. Each result comes with the name of its file."""
    queues = {}
    for file, result in results:
        queues[place_of(file, None)] = Queue()
        queues[place_of(file, result.observations.tab)] = left_by(result, decision)
    for file, about_it in groupby(unreadable, attrgetter("sheet")):
        flags = tuple(about_it)
        filed_under = HEADINGS if flags[0].reason is Reason.RENAMED_HEADER else ""
        queues[place_of(file, None)] = Queue(decision=decision, observation_hash=filed_under, flags=flags)
    for name, queue in queues.items():
        store.put(transaction, queue, name)


def left_by(result: SheetResult, decision: str) -> Queue:
    if not result.flags:
        return Queue()
    return Queue(
        profile=result.plan.name,
        observation_hash=result.observations.hash,
        decision=decision,
        fields={name: result.plan.fields[name] for name in {flag.field for flag in result.flags} if name},
        flags=tuple(result.flags),
    )


def of_upload(upload: str, tab: int = 0) -> str:
    """Returns the name of the queue of an upload's tab, which is counted among those that are read."""
    return f"{_UPLOAD}{upload}/{tab}" if tab else _UPLOAD + upload


def uploads_in(store: AnswerStore) -> list[str]:
    """Returns the ids of the uploads that have a queue."""
    names = (name.removeprefix(_UPLOAD) for name in store.names(Queue) if name.startswith(_UPLOAD))
    return list(dict.fromkeys(name.partition("/")[0] for name in names))


def queues_of(upload: Upload) -> list[str]:
    return [of_upload(upload.id, tab) for tab in range(max(1, sum(tab.fate == "read" for tab in upload.tabs)))]


def places_of(upload: Upload) -> list[tuple[str, str]]:
    """Returns, for each tab that is read, the name of its queue and its observation hash."""
    hashes = [tab.observation_hash for tab in upload.tabs if tab.fate == "read"] or [upload.observation_hash]
    return list(zip(queues_of(upload), hashes, strict=True))


def flags_of(store: AnswerStore, upload: Upload) -> list[ReviewFlag]:
    return [flag for name in queues_of(upload) for flag in store.get(Queue, name).flags]


def sheets_in(store: AnswerStore) -> dict[str, str]:
    """Maps the name of each queue to the name of its file."""
    return {name: name.rpartition("//")[0] for name in store.names(Queue) if not name.startswith(_UPLOAD)}


def clear(store: AnswerStore, transaction: Transaction, name: str) -> None:
    """Empties a queue, so that no undo brings it back."""
    store.put(transaction, Queue(), name)
    for key, step in store.every(UndoStep):
        if len(kept := tuple(filing for filing in step.filings if filing.name != name)) < len(step.filings):
            store.put(transaction, structs.replace(step, filings=kept) if kept else UndoStep(), key)


def forget(store: AnswerStore, transaction: Transaction, decision: str) -> None:
    """Erases the cell text that a decision left in the queue, in unanswered requests, and in undo steps."""
    for name, step in store.every(UndoStep):
        if any(filing.taken.decision == decision for filing in step.filings):
            store.put(transaction, UndoStep(), name)
    for name, queue in store.every(Queue):
        if queue.decision == decision:
            record = store.get(SheetAnswers, queue.observation_hash)
            store.put(transaction, structs.replace(record, pending={}), queue.observation_hash)
            store.put(transaction, Queue(), name)
