"""A person's answers to what recovery left."""

from collections.abc import Iterable, Sequence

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

MOST_STEPS = 20  # that one person can undo
_LISTING = "assay review --list shows what is left"


class SettledError(AssayError):
    """Someone else was quicker."""


class Review(Struct, frozen=True):
    """What `review` confirmed, and what still waits for a person."""

    accepted: tuple[ReviewFlag, ...]
    waiting: tuple[ReviewFlag, ...]


def review(directory: Directory = ".", *, accept_suggestions: bool = False) -> Review:
    """What recovery left for a person. With `accept_suggestions`, confirm each suggestion and remember it."""
    accepted = accept(waiting(directory), directory) if accept_suggestions else []
    return Review(
        *(tuple(flag for group in groups for flag in group.flags) for groups in (accepted, waiting(directory)))
    )


def waiting(directory: Directory) -> list[ReviewGroup]:
    with workspace_at(directory) as workspace:
        return review_queue.groups(AnswerStore(workspace))


def group_named(name: str, directory: Directory) -> ReviewGroup:
    found = [one for one in waiting(directory) if name.strip() and one.id.startswith(name.strip().lower())]
    if len(found) != 1:
        raise AssayError(f"{'several groups start with' if found else 'nothing waits under'} {name!r}", _LISTING)
    return found[0]


def cells_named(group: ReviewGroup, cell: str) -> list[ReviewFlag]:
    """As E4, or for rows 4; with a sheet's name before a colon, where the group has that cell in several."""
    sheet, _, place = cell.strip().rpartition(":")
    found = [one for one in group.flags if place.upper() in (one.cell, str(one.row)) and sheet in ("", one.sheet)]
    if len({one.sheet for one in found}) != 1:
        remedy = f"write it as {found[0].sheet}:{place}" if found else _LISTING
        raise AssayError(f"{group.id} has {cell} in {counted(len({one.sheet for one in found}), 'sheet')}", remedy)
    return found


def answer(
    group: ReviewGroup,
    typed: str | None,
    directory: Directory,
    *,
    flags: Sequence[ReviewFlag] = (),
    remember: bool = False,
    may_undo: bool = False,
) -> str | None:
    """For these flags, or the whole group. Returns the value as it was understood."""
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
            body = {
                "observations": (hashes := [one.taken.observation_hash for one in filings]),
                "fields": list(dict.fromkeys(one.field_id for one in flags))[:1000],
                "alias": remember,
                "blobs": {"answer": transaction.put_blob(f"{first.token} → {'no value' if value is None else value}")},
            }
            entry = transaction.append(
                EntryKind.REVIEW, f"{summary}, remembered" if remember else summary, body, key=group.id
            )
            if may_undo:
                step = UndoStep(group=group.id, token=first.token, value=value, filings=filings, alias=alias)
                store.put(transaction, step, f"{short_id(actor())}/{entry.seq:012}")
                for name in _own_steps(store)[:-MOST_STEPS]:
                    store.put(transaction, UndoStep(), name)
        decisions.conclude(workspace, uploads, hashes)
    return value


def accept(groups: Iterable[ReviewGroup], directory: Directory) -> list[ReviewGroup]:
    """Confirms the suggestions of these groups, as they were when the person saw them. Returns those that it did."""
    refuse_under_run(directory)
    shown = {(flag.group, flag.sheet, flag.field_id, flag.suggestion) for group in groups for flag in group.suggested}
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            uploads = review_queue.uploads_in(store)
            accepted = []
            lasting = []
            for group in review_queue.groups(store):
                own = [
                    flag
                    for flag in group.suggested
                    if (flag.group, flag.sheet, flag.field_id, flag.suggestion) in shown
                ]
                accepted += [structs.replace(group, flags=own)] if own else []
                if own == group.flags and group.field and names_a_value(group.field, own[0].reason, own[0].token):
                    lasting.append((group, group.suggestion))
            if not accepted:
                return []
            flags = [flag for group in accepted for flag in group.flags]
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
    """The answer that this person would undo next, and the name to undo it by."""
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        return next(((name, store.get(UndoStep, name)) for name in _own_steps(store)[-1:]), None)


def undo(name: str, directory: Directory) -> UndoStep:
    """Unlike `revoke`, it leaves alone what was answered for the same token in other sheets, or by others."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            if name not in _own_steps(store):
                raise SettledError("that answer is already undone")
            step = store.get(UndoStep, name)
            store.put(transaction, UndoStep(), name)
            count = sum(
                review_queue.unfile(store, transaction, one, StoredAnswer(step.value, step.group))
                for one in step.filings
            )
            if alias := step.alias:
                kept = {key: one for key, one in store.get(Aliases, alias.profile).by_id.items() if one != alias}
                store.put(transaction, Aliases(by_id=kept), alias.profile)
            body = {"revoked": count, "alias": bool(alias)}
            transaction.append(EntryKind.REVIEW, f"{step.group}: undone", body, key=step.group)
        hashes = [one.taken.observation_hash for one in step.filings]
        decisions.reopen(workspace, hashes, profiles=[alias.profile] if alias else ())
    return step


def aliases(directory: Directory) -> list[Alias]:
    with workspace_at(directory) as workspace:
        return [alias for _, known in AnswerStore(workspace).every(Aliases) for alias in known.by_id.values()]


def revoke(group: str, directory: Directory, *, only: str = "") -> None:
    """Take back the answers to a group, and the alias that was made of them. `only` is one observation hash."""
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


class _Answering(Struct):
    """The body of a review's entry."""

    alias: bool = False
    observations: list[str] = []


def _remembered_in(workspace: Workspace, group: str) -> list[str]:
    """The sheets whose answer became the alias. In format 1, other sheets' finished work has the same group."""
    bodies = (entry.read(_Answering) for entry in workspace.ledger.newest(EntryKind.REVIEW, group))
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
    own = f"{short_id(actor())}/"
    return [name for name in store.names(UndoStep) if name.startswith(own)]
