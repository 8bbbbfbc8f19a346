"""`assay review`: a person answers for the cells that recovery left."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct, structs

from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate import review_queue
from assay.data_gate.answers.resolver import alias_key
from assay.data_gate.answers.scope import names_a_value
from assay.data_gate.answers.stored import Alias, Aliases, AnswerStore, ReviewFlag, StoredAnswer, UndoStep
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import decisions
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import Transaction
from assay.project.root import Directory

MAX_UNDO_STEPS = 20  # that one person can undo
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
    may_undo: bool = False,
) -> str | None:
    """Answers for these flags, or for the whole group. Returns the value as it was understood."""
    refuse_under_run(directory)
    value = group.read(typed)
    first = group.first
    flags = flags or group.flags
    if remember and (not group.can_be_remembered or len(flags) < len(group.flags)):
        raise AssayError("only an answer to a whole group of unread tokens can be remembered", "leave out --remember")
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            uploads = review_queue.uploads_in(store)
            if not (filings := tuple(review_queue.file_answers(store, transaction, ((flag, value) for flag in flags)))):
                raise SettledError(f"{group.id} was settled meanwhile", _LISTING)
            alias = _remember(store, transaction, [(group, value)])[0] if remember else None
            summary = f"{group.id}: {group.profile}, {first.field or 'rows'}: {counted(len(flags), 'answer')}"
            hashes = [filing.taken.observation_hash for filing in filings]
            body = {
                "observations": hashes,
                "fields": list(dict.fromkeys(flag.field_id for flag in flags))[:1000],
                "alias": remember,
                "blobs": {"answer": transaction.put_blob(f"{first.token} → {'no value' if value is None else value}")},
            }
            entry = transaction.append(
                EntryKind.REVIEW, f"{summary}, remembered" if remember else summary, body, key=group.id
            )
            if may_undo:
                step = UndoStep(group=group.id, token=first.token, value=value, filings=filings, alias=alias)
                store.put(transaction, step, f"{short_id(actor())}/{entry.seq:012}")
                for name in _own_steps(store)[:-MAX_UNDO_STEPS]:
                    store.put(transaction, UndoStep(), name)
        decisions.conclude(workspace, uploads, hashes)
    return value


def accept(groups: Iterable[ReviewGroup], directory: Directory) -> list[ReviewGroup]:
    """Confirms the suggestions of these groups, as they were when the person saw them. Returns those that it did."""
    refuse_under_run(directory)
    shown = {_as_shown(flag) for group in groups for flag in group.suggested}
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
                if confirmed == group.flags and group.field and names_a_value(group.field, first.reason, first.token):
                    lasting.append((group, group.suggestion))
            if not accepted:
                return []
            flags = _flags_of(accepted)
            filings = review_queue.file_answers(store, transaction, ((flag, flag.suggestion) for flag in flags))
            _remember(store, transaction, lasting)
            hashes = [filing.taken.observation_hash for filing in filings]
            lines = "\n".join(f"{group.id} {group.first.token} → {group.suggestion}" for group in accepted)
            body = {"observations": hashes, "alias": bool(lasting), "blobs": {"answer": transaction.put_blob(lines)}}
            summary = f"{counted(len(accepted), 'suggestion')} accepted, for {counted(len(flags), 'cell')}"
            transaction.append(EntryKind.REVIEW, summary, body)
        decisions.conclude(workspace, uploads, hashes)
    return accepted


def last_step(directory: Directory) -> tuple[str, UndoStep] | None:
    """Returns the answer that this person would undo next, and the name to undo it by."""
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        steps = _own_steps(store)
        return (steps[-1], store.get(UndoStep, steps[-1])) if steps else None


def undo(name: str, directory: Directory) -> UndoStep:
    """Takes back one answer. Unlike `revoke`, it leaves alone other sheets' and other people's answers to the token."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            if name not in _own_steps(store):
                raise SettledError("that answer is already undone")
            step = store.get(UndoStep, name)
            store.put(transaction, UndoStep(), name)
            count = sum(
                review_queue.unfile(store, transaction, filing, StoredAnswer(step.value, step.group))
                for filing in step.filings
            )
            if alias := step.alias:
                kept = {key: other for key, other in store.get(Aliases, alias.profile).by_id.items() if other != alias}
                store.put(transaction, Aliases(by_id=kept), alias.profile)
            body = {"revoked": count, "alias": bool(alias)}
            transaction.append(EntryKind.REVIEW, f"{step.group}: undone", body, key=step.group)
        hashes = [filing.taken.observation_hash for filing in step.filings]
        decisions.reopen(workspace, hashes, profiles=[alias.profile] if alias else ())
    return step


def aliases(directory: Directory) -> list[Alias]:
    with workspace_at(directory) as workspace:
        return [alias for _, known in AnswerStore(workspace).every(Aliases) for alias in known.by_id.values()]


def revoke(group: str, directory: Directory, *, only: str = "") -> None:
    """Takes back the answers to a group, and the alias that was made of them. `only` is one observation hash."""
    refuse_under_run(directory)
    group = group.strip().lower()
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            holding = []
            sheets = [only] if only else []
            for name, known in store.every(Aliases):
                kept = {key: alias for key, alias in known.by_id.items() if alias.id != group}
                if len(kept) < len(known.by_id):
                    store.put(transaction, Aliases(by_id=kept), name)
                    holding.append(name)
            if holding and not only:
                sheets = _remembered_in(workspace, group)
            if not (counts := review_queue.withdraw(store, transaction, group, sheets)) and not holding:
                remedy = "assay review --aliases, or assay log --kind review"
                raise SettledError(f"no answer or alias has the id {group!r}", remedy)
            body = {"revoked": sum(counts.values()), "alias": bool(holding)}
            transaction.append(EntryKind.REVIEW, f"{group}: revoked", body, key=group)
        decisions.reopen(workspace, counts, profiles=holding)


class _ReviewBody(Struct):
    """The body of a review's ledger entry."""

    alias: bool = False
    observations: list[str] = []


def _remembered_in(workspace: Workspace, group: str) -> list[str]:
    """Returns the sheets whose answer became the alias. In format 1, other sheets' answers have the same group."""
    bodies = (entry.read(_ReviewBody) for entry in workspace.ledger.newest(EntryKind.REVIEW, group))
    return next((body.observations for body in bodies if body.alias and body.observations), [])


def _remember(
    store: AnswerStore, transaction: Transaction, answers: Iterable[tuple[ReviewGroup, str | None]]
) -> list[Alias]:
    by_profile: dict[str, dict[str, Alias]] = {}
    for group, value in answers:
        first = group.first
        key = alias_key(group.profile, first.field, first.reason, first.token, first.context)
        by_profile.setdefault(group.profile, {})[key] = Alias(
            id=group.id,
            profile=group.profile,
            field=first.field or "",
            token=first.token,
            context=first.context,
            value=value,
            by=actor(),
        )
    for profile, new in by_profile.items():
        store.put(transaction, Aliases(by_id=store.get(Aliases, profile).by_id | new), profile)
    return [alias for new in by_profile.values() for alias in new.values()]


def _own_steps(store: AnswerStore) -> list[str]:
    prefix = f"{short_id(actor())}/"
    return [name for name in store.names(UndoStep) if name.startswith(prefix)]
