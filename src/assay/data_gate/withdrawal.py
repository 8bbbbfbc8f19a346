"""Takes a person's answer back. Whatever else was said stays, and what the answer replaced comes back."""

from collections.abc import Callable

from msgspec import Struct, structs

from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.data_gate import filing, review_queue
from assay.data_gate.answers.stored import Alias, Aliases, AnswerStore, SheetAnswers, StoredAnswer, UndoStep, Upload
from assay.data_gate.review import SettledError, own_steps
from assay.data_gate.uploads import decisions
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import Transaction
from assay.project.root import Directory


def last_step(directory: Directory) -> tuple[str, UndoStep] | None:
    """Returns the answer that this person would undo next, and the name to undo it by."""
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        steps = own_steps(store)
        return (steps[-1], store.get(UndoStep, steps[-1])) if steps else None


def undo(name: str, directory: Directory) -> UndoStep:
    """Takes back one of the caller's own steps, in the sheets that it was given for."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            if name not in own_steps(store):
                raise SettledError("that answer is already undone")
            step = store.get(UndoStep, name)
            store.put(transaction, UndoStep(), name)

            def is_of_the_step(answer: StoredAnswer) -> bool:
                return answer.serial == step.serial if step.serial else answer == StoredAnswer(step.value, step.group)

            count = sum(filing.unfile(store, transaction, filed, is_of_the_step) for filed in step.filings)
            profiles = _forget(
                store, transaction, lambda alias: alias.serial == step.serial if step.serial else alias == step.alias
            )
            body = {"revoked": count, "alias": bool(profiles)}
            transaction.append(EntryKind.REVIEW, f"{step.group}: undone", body, key=step.group)
        decisions.reopen(workspace, [filed.taken.observation_hash for filed in step.filings], profiles)
    return step


def name_of(answer: StoredAnswer) -> str:
    """Tells an answer from the others that were given to single cells of its group."""
    return answer.group + short_id((str(answer.serial), answer.value))[:8]


def take_back(upload: Upload, tab: int, name: str, directory: Directory) -> None:
    """Takes one answer out of one tab, and forgets it if it was remembered."""
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            places = review_queue.places_of(upload)
            place, observation_hash = places[min(tab, len(places) - 1)]
            given = store.get(SheetAnswers, observation_hash).answers_in(place).values()
            answer = next((each for each in given if name.startswith(each.group) and name_of(each) == name), None)
            if answer is None:
                raise SettledError("that answer is already taken back")
            identity = (answer.group, answer.serial, answer.value)
            removed = filing.remove(
                store,
                transaction,
                observation_hash,
                place,
                lambda each: (each.group, each.serial, each.value) == identity,
            )
            profiles = _forget(store, transaction, lambda alias: (alias.id, alias.serial, alias.value) == identity)
            _drop_spent_steps(store, transaction, answer.group)
            body = {"observations": [observation_hash], "revoked": len(removed), "alias": bool(profiles)}
            transaction.append(EntryKind.REVIEW, f"{answer.group}: taken back", body, key=answer.group)
        decisions.reopen(workspace, [observation_hash], profiles)


def revoke(group: str, directory: Directory, *, only_remembered: bool = False) -> None:
    """Takes back one person's answers to a group, and their alias: the caller's, if several people answered."""
    refuse_under_run(directory)
    group = group.strip().lower()
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        with workspace.transaction() as transaction:
            remembered = [
                alias for _, known in store.every(Aliases) for alias in known.by_id.values() if alias.id == group
            ]
            hashes = _remembered_in(workspace, group) if any(not alias.serial for alias in remembered) else []
            records = [(name, store.get(SheetAnswers, name)) for name in hashes or store.names(SheetAnswers)]
            answers = {answer for _, record in records for answer in filing.answers_of(record) if answer.group == group}
            if only_remembered:
                answers = {answer for answer in answers if any(alias.serial == answer.serial for alias in remembered)}
            if not answers and not remembered:
                remedy = "assay review --aliases, or assay log --kind review"
                raise SettledError(f"no answer or alias has the id {group!r}", remedy)
            people = {answer.by for answer in answers} | {alias.by for alias in remembered}
            if len(people - {""}) > 1 and actor() not in people:
                names = listed(sorted(people - {""}), 5)
                raise AssayError(f"{group} has answers by {names}", "each of them can revoke their own")
            whose = {actor(), ""} if actor() in people else people
            counts = filing.remove_everywhere(
                store, transaction, records, lambda each: each in answers and each.by in whose
            )
            profiles = _forget(store, transaction, lambda alias: alias.id == group and alias.by in whose)
            _drop_spent_steps(store, transaction, group)
            body = {"revoked": sum(counts.values()), "alias": bool(profiles)}
            transaction.append(EntryKind.REVIEW, f"{group}: revoked", body, key=group)
        decisions.reopen(workspace, counts, profiles)


def _forget(store: AnswerStore, transaction: Transaction, is_forgotten: Callable[[Alias], bool]) -> list[str]:
    """Returns the profiles whose aliases have changed."""
    changed = []
    for profile, known in store.every(Aliases):
        kept = {}
        for key, alias in known.by_id.items():
            if is_forgotten(alias):
                if alias.replaced and not is_forgotten(alias.replaced):
                    kept[key] = alias.replaced
            else:
                kept[key] = (
                    structs.replace(alias, replaced=None) if alias.replaced and is_forgotten(alias.replaced) else alias
                )
        if kept != known.by_id:
            store.put(transaction, Aliases(by_id=kept), profile)
            changed.append(profile)
    return changed


def _drop_spent_steps(store: AnswerStore, transaction: Transaction, group: str) -> None:
    """Undo must not offer an answer that is gone."""
    for name, step in store.every(UndoStep):
        if step.group == group:
            sheets = (
                store.get(SheetAnswers, filed.taken.observation_hash).answers_in(filed.name) for filed in step.filings
            )
            left = (each for answers in sheets for answer in answers.values() for each in answer.history)
            if not any(answer.serial == step.serial and (step.serial or answer.group == group) for answer in left):
                store.put(transaction, UndoStep(), name)


class _ReviewBody(Struct):
    """The body of a review's ledger entry."""

    alias: bool = False
    observations: list[str] = []


def _remembered_in(workspace: Workspace, group: str) -> list[str]:
    """Returns the sheets whose answer became the alias. In format 1, other sheets' answers have the same group."""
    bodies = (entry.read(_ReviewBody) for entry in workspace.ledger.newest(EntryKind.REVIEW, group))
    return next((body.observations for body in bodies if body.alias and body.observations), [])
