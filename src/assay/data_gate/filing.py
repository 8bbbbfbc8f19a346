"""Files a person's answers under the sheets that they were given for, and takes them out again."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import structs

from assay.data_gate import review_queue
from assay.data_gate.answers.resolver import DROPPED
from assay.data_gate.answers.stored import (
    HEADINGS,
    AnswerStore,
    Filing,
    Queue,
    ReviewFlag,
    SheetAnswers,
    StoredAnswer,
    Upload,
)
from assay.data_gate.vocabulary import Reason
from assay.ledger.transaction import Transaction

IsWithdrawn = Callable[[StoredAnswer], bool]


def file_answers(
    store: AnswerStore,
    transaction: Transaction,
    given: Iterable[tuple[ReviewFlag, StoredAnswer]],
    *,
    drop: bool = False,
) -> list[Filing]:
    """With `drop`, the answers are about the rows of the flagged cells."""
    by_flag = {_identity(flag): answer for flag, answer in given}
    filings = []
    for name, queue in store.every(Queue):
        if answered := [flag for flag in queue.flags if _identity(flag) in by_flag]:
            answers = {_dropped(flag) if drop else flag.field_id: by_flag[_identity(flag)] for flag in answered}
            earlier = add(store, transaction, queue.observation_hash, name, answers)
            subject = _row if drop else _subject
            settled = set(map(subject, answered))
            left = tuple(flag for flag in queue.flags if subject(flag) not in settled)
            store.put(transaction, structs.replace(queue, flags=left) if left else Queue(), name)
            taken = structs.replace(queue, flags=tuple(flag for flag in queue.flags if subject(flag) in settled))
            filings.append(Filing(name=name, taken=taken, earlier=earlier))
    return filings


def add(
    store: AnswerStore, transaction: Transaction, observation_hash: str, place: str, answers: Mapping[str, StoredAnswer]
) -> dict[str, StoredAnswer | None]:
    """Stores answers for one sheet, and returns those that they replace."""
    record = _apart_from_twins(store, observation_hash, place)
    before = record.answers_in(place)
    rounds = len(record.rounds)
    new = {name: structs.replace(answer, rounds=rounds).over(before.get(name)) for name, answer in answers.items()}
    store.put(transaction, record.with_answers(place, before | new), observation_hash)
    return {name: before.get(name) for name in answers}


def remove(
    store: AnswerStore, transaction: Transaction, observation_hash: str, place: str, is_withdrawn: IsWithdrawn
) -> list[str]:
    """Takes answers out of one sheet. Returns the names of those that were in effect."""
    record = _apart_from_twins(store, observation_hash, place)
    before = record.answers_in(place)
    if (left := _without(before, is_withdrawn)) != before:
        store.put(transaction, record.with_answers(place, left), observation_hash)
    return [name for name, answer in before.items() if is_withdrawn(answer)]


def remove_everywhere(
    store: AnswerStore, transaction: Transaction, records: Iterable[tuple[str, SheetAnswers]], is_withdrawn: IsWithdrawn
) -> dict[str, int]:
    """Takes answers out of every sheet that has one of these records. Returns how many, by observation hash."""
    counts = {}
    for name, record in records:
        twins = {place: _without(answers, is_withdrawn) for place, answers in record.twins.items()}
        left = structs.replace(record, answers=_without(record.answers, is_withdrawn), twins=twins)
        if left != record:
            counts[name] = sum(map(is_withdrawn, answers_of(record)))
            store.put(transaction, left, name)
    return counts


def answers_of(record: SheetAnswers) -> list[StoredAnswer]:
    sheets = (record.answers, *record.twins.values())
    return [each for answers in sheets for answer in answers.values() for each in answer.history]


def unfile(store: AnswerStore, transaction: Transaction, filing: Filing, is_withdrawn: IsWithdrawn) -> int:
    """Reverses `file_answers` for the cells that still have that answer. Returns how many did."""
    taken = filing.taken
    record = _apart_from_twins(store, taken.observation_hash, filing.name)
    answers = dict(record.answers_in(filing.name))
    undone = set()
    for name in filing.earlier.keys() & answers.keys():
        answer = answers.pop(name)
        if is_withdrawn(answer):
            undone.add(name)
        # In format 1, only the step knows what its answer replaced.
        if left := answer.without(is_withdrawn) or (None if answer.serial else filing.earlier[name]):
            answers[name] = left
    store.put(transaction, record.with_answers(filing.name, answers), taken.observation_hash)
    queue = store.get(Queue, filing.name)
    if queue.observation_hash in ("", taken.observation_hash):  # or the sheet has changed since
        rows = {flag.row for flag in taken.flags if _dropped(flag) in undone}
        reopened = {_subject(flag) for flag in taken.flags if flag.field_id in undone or flag.row in rows}
        reopened -= set(map(_subject, queue.flags))
        back = (flag for flag in taken.flags if _subject(flag) in reopened)
        if flags := tuple(sorted((*queue.flags, *back), key=lambda flag: flag.row or 0)):
            base = queue if queue.flags else taken
            store.put(transaction, structs.replace(base, fields=taken.fields | base.fields, flags=flags), filing.name)
    return len(undone)


def _without(answers: Mapping[str, StoredAnswer], is_withdrawn: IsWithdrawn) -> dict[str, StoredAnswer]:
    return {name: left for name, answer in answers.items() if (left := answer.without(is_withdrawn))}


def _apart_from_twins(store: AnswerStore, observation_hash: str, place: str) -> SheetAnswers:
    """Returns the record, in which each other sheet with these contents now has a copy of the answers."""
    record = store.get(SheetAnswers, observation_hash)
    if place in record.twins or observation_hash == HEADINGS:  # a header is confirmed for its profile, not its file
        return record
    uploads = (upload for _, upload in store.every(Upload) if observation_hash in upload.hashes)
    twins = {name for upload in uploads for name, each in review_queue.places_of(upload) if each == observation_hash}
    twins.update(
        name for name in review_queue.sheets_in(store) if store.get(Queue, name).observation_hash == observation_hash
    )
    return structs.replace(record, twins=dict.fromkeys(sorted(twins - {place}), record.answers) | record.twins)


def _dropped(flag: ReviewFlag) -> str:
    return f"{flag.field}@{flag.row}{DROPPED}"


def _identity(flag: ReviewFlag) -> tuple[object, ...]:
    return flag.sheet, flag.field_id or flag.row, flag.group


def _row(flag: ReviewFlag) -> object:
    return flag.row


def _subject(flag: ReviewFlag) -> object:
    """Identifies what one answer settles. A failed check flags several cells, and one correction may settle all."""
    return (flag.row, flag.message) if flag.reason is Reason.CHECK_FAILED else (flag.field_id or flag.row, flag.group)
