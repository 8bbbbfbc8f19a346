"""`assay review`: a person answers for the cells that recovery left."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct, structs

from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate import filing, review_queue
from assay.data_gate.answers.habits import Lessons
from assay.data_gate.answers.resolver import alias_key
from assay.data_gate.answers.scope import names_a_value
from assay.data_gate.answers.stored import DROP, Alias, Aliases, AnswerStore, Queue, ReviewFlag, StoredAnswer, UndoStep
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import decisions
from assay.data_gate.values.remarks import Remark
from assay.data_gate.vocabulary import Reason
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor
from assay.judge.workspace import workspace_at
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import Transaction
from assay.project.root import Directory

MAX_UNDO_STEPS = 20  # that one person can undo
_MAX_EXAMINED = 50  # of a column's suggestions, for its convention. One reading of the column gave them all
_LISTING = "assay review --list shows what is left"
_as_shown = attrgetter("group", "sheet", "field_id", "suggestion")


class SettledError(AssayError):
    """Someone else has answered or undone it first."""


class Review(Struct, frozen=True):
    """What `review` confirmed, and what still waits for a person."""

    accepted: tuple[ReviewFlag, ...]
    waiting: tuple[ReviewFlag, ...]


def review(directory: Directory = ".", *, accept_suggestions: bool = False) -> Review:
    """Lists what recovery left for a person. `accept_suggestions` confirms each suggestion and remembers it."""
    accepted = accept(waiting(directory), directory) if accept_suggestions else []
    return Review(_flags_of(accepted), _flags_of(waiting(directory)))


def _flags_of(groups: Iterable[ReviewGroup]) -> tuple[ReviewFlag, ...]:
    return tuple(flag for group in groups for flag in group.flags)


def waiting(directory: Directory) -> list[ReviewGroup]:
    with workspace_at(directory) as workspace:
        return review_queue.groups(AnswerStore(workspace))


def group_named(name: str, directory: Directory) -> ReviewGroup:
    matches = [group for group in waiting(directory) if name.strip() and group.id.startswith(name.strip().lower())]
    if len(matches) != 1:
        raise AssayError(f"{'several groups start with' if matches else 'nothing waits under'} {name!r}", _LISTING)
    return matches[0]


def cells_named(group: ReviewGroup, cell: str) -> list[ReviewFlag]:
    """Finds the flags of a cell (E4) or a row (4). A sheet's name goes before a colon, if the group has several."""
    sheet, _, place = cell.strip().rpartition(":")
    matches = [
        flag for flag in group.flags if place.upper() in (flag.cell, str(flag.row)) and sheet in ("", flag.sheet)
    ]
    if (sheets := len({flag.sheet for flag in matches})) != 1:
        remedy = f"write it as {matches[0].sheet}:{place}" if matches else _LISTING
        raise AssayError(f"{group.id} has {cell} in {counted(sheets, 'sheet')}", remedy)
    return matches


def answer(
    group: ReviewGroup,
    typed: str | None,
    directory: Directory,
    *,
    flags: Sequence[ReviewFlag] = (),
    remember: bool = False,
    drop: bool = False,
) -> str | None:
    """Answers for these flags, or for the whole group, or drops their rows. Returns the value as it was understood."""
    refuse_under_run(directory)
    if drop and not group.can_drop_rows:
        raise AssayError("only the row of a struck-out cell can be dropped so", "give a value")
    value = DROP if drop else group.read(typed)
    first = group.first
    flags = flags or group.flags
    if remember and (not group.can_be_remembered or len(flags) < len(group.flags)):
        raise AssayError("only an answer to a whole group of unread tokens can be remembered", "leave out --remember")
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            uploads = review_queue.uploads_in(store)
            given = StoredAnswer(value, group.id, actor(), new_serial())
            filings = tuple(filing.file_answers(store, transaction, ((flag, given) for flag in flags), drop=drop))
            if not filings:
                raise SettledError(f"{group.id} was settled meanwhile", _LISTING)
            made = _remember(store, transaction, [(group, value)] if remember else [], given.serial, _Lessons())
            summary = f"{group.id}: {group.profile}, {first.field or 'rows'}: {counted(len(flags), 'answer')}"
            hashes = [filed.taken.observation_hash for filed in filings]
            body = {
                "observations": hashes,
                "fields": list(dict.fromkeys(flag.field_id for flag in flags))[:1000],
                "alias": remember,
                "blobs": {"answer": transaction.put_blob(f"{first.token} → {'no value' if value is None else value}")},
            }
            entry = transaction.append(
                EntryKind.REVIEW, f"{summary}, remembered" if remember else summary, body, key=group.id
            )
            alias = made[0] if made else None
            step = UndoStep(
                group=group.id, token=first.token, value=value, filings=filings, alias=alias, serial=given.serial
            )
            keep_step(store, transaction, step, entry.seq)
        decisions.conclude(workspace, uploads, hashes, made)
    return value


def accept(
    groups: Iterable[ReviewGroup], directory: Directory, *, declined: Sequence[ReviewGroup] = ()
) -> list[ReviewGroup]:
    """Confirms the suggestions of these groups, as they were when the person saw them. Returns those that it did.

    Nothing is remembered that would settle one of the `declined`.
    """
    refuse_under_run(directory)
    shown = {_as_shown(flag) for group in groups for flag in group.suggested}
    lessons = _Lessons()
    doubted: dict[tuple[str, str | None], set[Remark | str]] = {}
    for group in (group for group in declined if group.field):
        doubted.setdefault((group.profile, group.first.field), set()).add(lessons.of(group).subject(group.first.token))
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            uploads = review_queue.uploads_in(store)
            accepted = []
            lasting = []
            for group in review_queue.groups(store):
                if confirmed := [flag for flag in group.suggested if _as_shown(flag) in shown]:
                    accepted.append(structs.replace(group, flags=confirmed))
                first = group.first
                if confirmed != group.flags or not (
                    group.field and names_a_value(group.field, first.reason, first.token)
                ):
                    continue
                if not lessons.of(group).may_settle(first.token, doubted.get((group.profile, first.field), ())):
                    lasting.append((group, group.suggestion))
            if not accepted:
                return []
            flags = _flags_of(accepted)
            by = actor()
            serial = new_serial()
            given = ((flag, StoredAnswer(flag.suggestion, flag.group, by, serial)) for flag in flags)
            filings = tuple(filing.file_answers(store, transaction, given))
            made = _remember(store, transaction, lasting, serial, lessons)
            hashes = [filed.taken.observation_hash for filed in filings]
            lines = "\n".join(f"{group.id} {group.first.token} → {group.suggestion}" for group in accepted)
            body = {"observations": hashes, "alias": bool(lasting), "blobs": {"answer": transaction.put_blob(lines)}}
            summary = f"{counted(len(accepted), 'suggestion')} accepted, for {counted(len(flags), 'cell')}"
            entry = transaction.append(EntryKind.REVIEW, summary, body)
            alias = made[0] if made else None
            step = UndoStep(
                group=accepted[0].id, filings=filings, alias=alias, serial=serial, suggestions=len(accepted)
            )
            keep_step(store, transaction, step, entry.seq)
        decisions.conclude(workspace, uploads, hashes, made)
    return accepted


def failing_after(answered: Sequence[ReviewFlag], directory: Directory) -> str:
    """Returns the first group that asks about a check which one of these cells now fails, or ""."""
    cells = {(flag.sheet, flag.field_id) for flag in answered}
    with workspace_at(directory) as workspace:
        flags = (flag for _, queue in AnswerStore(workspace).every(Queue) for flag in queue.flags)
        failed = [flag for flag in flags if flag.reason is Reason.CHECK_FAILED]
    checks = {(flag.sheet, flag.row, flag.message) for flag in failed if (flag.sheet, flag.field_id) in cells}
    return next((flag.group for flag in failed if (flag.sheet, flag.row, flag.message) in checks), "")


def aliases(directory: Directory) -> list[Alias]:
    with workspace_at(directory) as workspace:
        return [alias for _, known in AnswerStore(workspace).every(Aliases) for alias in known.by_id.values()]


def new_serial() -> int:
    return time.time_ns() // 1000


def keep_step(store: AnswerStore, transaction: Transaction, step: UndoStep, seq: int) -> None:
    store.put(transaction, step, f"{short_id(actor())}/{seq:012}")
    for name in own_steps(store)[:-MAX_UNDO_STEPS]:
        store.put(transaction, UndoStep(), name)


def own_steps(store: AnswerStore) -> list[str]:
    prefix = f"{short_id(actor())}/"
    return [name for name in store.names(UndoStep) if name.startswith(prefix)]


class _Lessons:
    """Keeps one `Lessons` for each field, which many groups share."""

    def __init__(self) -> None:
        self._by_field: dict[tuple[str, str | None], Lessons] = {}

    def of(self, group: ReviewGroup) -> Lessons:
        assert group.field
        if (key := (group.profile, group.first.field)) not in self._by_field:
            self._by_field[key] = Lessons(group.field)
        return self._by_field[key]


def _remember(
    store: AnswerStore,
    transaction: Transaction,
    answers: Iterable[tuple[ReviewGroup, str | None]],
    serial: int,
    lessons: _Lessons,
) -> list[Alias]:
    by_profile: dict[str, dict[str, Alias]] = {}
    made = []
    examined = Counter[tuple[str, str | None]]()
    by = actor()
    for group, value in answers:
        first = group.first
        if group.profile not in by_profile:
            by_profile[group.profile] = store.get(Aliases, group.profile).by_id
        known = by_profile[group.profile]
        key = alias_key(group.profile, first.field, first.reason, first.token, first.context)
        conventions: tuple[str, ...] = ()
        if group.field and examined[first.sheet, first.field] < _MAX_EXAMINED:
            examined[first.sheet, first.field] += 1
            conventions = lessons.of(group).conventions(first.token, value)
        known[key] = Alias(
            id=group.id,
            profile=group.profile,
            field=first.field or "",
            token=first.token,
            context=first.context,
            value=value,
            by=by,
            serial=serial,
            conventions=conventions,
            replaced=structs.replace(known[key], replaced=None) if key in known else None,
        )
        made.append(known[key])
    for profile, known in by_profile.items():
        store.put(transaction, Aliases(by_id=known), profile)
    return made
