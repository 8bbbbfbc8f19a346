"""An upload gets a decision when it is read, when its last question is answered, and when a question is reopened."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import structs

from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.data_gate import resent_sheets, review_queue, verdict
from assay.data_gate.answers.stored import Alias, AnswerStore, Upload
from assay.data_gate.results.result import SheetResult
from assay.data_gate.uploads import contents
from assay.data_gate.uploads.names import unnumbered
from assay.data_gate.uploads.parse import MAX_CACHED, TroubleError, parse_upload
from assay.judge.config import policy_at
from assay.judge.workspace import Workspace
from assay.ledger.transaction import Transaction


def read(workspace: Workspace, upload: Upload, *, is_asked_for: bool = False) -> None:
    """Unless it `is_asked_for`, a result that already has its decision gets no other."""
    store = AnswerStore(workspace)
    try:
        parsed = parse_upload(workspace, upload)  # before the transaction, which others wait for
    except TroubleError as error:
        with workspace.transaction() as transaction:
            if (now := store.get(Upload, upload.id)).id:
                close(workspace, transaction, now, "the file can no longer be read")
                failed = structs.replace(
                    now, options=upload.options, trouble=error.trouble, outcome="", result_digest=""
                )
                store.put(transaction, failed, upload.id)
        return
    observed = [result.observations for result in parsed.results(store)]
    with workspace.transaction() as transaction:
        if not (now := store.get(Upload, upload.id)).id:  # removed meanwhile
            return
        places = [review_queue.of_upload(upload.id, at) for at in range(len(observed))]
        new = [] if now.observation_hash else observed
        for observations, place in zip(new, places, strict=False):
            resent_sheets.carry_over(store, transaction, unnumbered(now.name), observations, place)
        results = parsed.results(store)
        for result, place in zip(results if new else (), places, strict=False):
            resent_sheets.note_as_sent(store, transaction, unnumbered(now.name), result, place)
        if now.hashes and now.hashes != {observations.hash for observations in observed}:
            clear_queues(store, transaction, now)
        if is_asked_for or not has_its_decision(now, results):
            decision = _decide(workspace, transaction, now.name, results, "")
            now = structs.replace(
                now,
                options=upload.options,
                trouble=None,
                decision=decision.id,
                earlier_decisions=tuple(filter(None, (*now.earlier_decisions, now.decision))),
                outcome=decision.decision.value,
                profile=results[0].plan.name,
                plan_digest=plan_digest(results),
                observation_hash=observed[0].hash,
                result_digest=_result_digest(results),
            )
        tabs = parsed.tabs(results)
        rows = sum(tab.rows for tab in tabs if tab.fate == "read")
        store.put(transaction, structs.replace(now, tabs=tabs, rows=rows), upload.id)
        for at, result in enumerate(results):
            store.put(transaction, review_queue.left_by(result, now.decision), review_queue.of_upload(upload.id, at))


def has_its_decision(upload: Upload, results: Sequence[SheetResult]) -> bool:
    """While questions remain, an answer does not call for a new one."""
    is_still_waiting = upload.outcome == Outcome.ESCALATE and any(result.flags for result in results)
    is_as_decided = is_still_waiting or _result_digest(results) == upload.result_digest
    return is_as_decided and plan_digest(results) == upload.plan_digest


def plan_digest(results: Sequence[SheetResult]) -> str:
    return " ".join(dict.fromkeys(result.plan.digest for result in results))


def _result_digest(results: Sequence[SheetResult]) -> str:
    return " ".join(result.digest for result in results)


def conclude(
    workspace: Workspace, waiting: Iterable[str], hashes: Collection[str], aliases: Collection[Alias] = ()
) -> None:
    """Reads the `waiting` uploads again after an answer. A corrected date can fail a check, and be asked again."""
    store = AnswerStore(workspace)
    profiles = {alias.profile for alias in aliases}
    here = _here(workspace, waiting)
    touched = [upload for upload in here if not upload.hashes.isdisjoint(hashes)]
    # A remembered answer may settle a question of another upload. The newest are the likeliest to be worked on.
    others = [upload for upload in here if upload not in touched and upload.profile in profiles]
    for upload in others[::-1][: max(0, MAX_CACHED - len(touched))]:
        read(workspace, upload)
    for upload in touched:
        flags = review_queue.flags_of(store, upload)
        # With too many to keep parsed, each answer would be slow, so an upload waits for its last one.
        if len(touched) <= MAX_CACHED or not any(flag.field_id for flag in flags):
            read(workspace, upload)


def reopen(workspace: Workspace, hashes: Collection[str], profiles: Collection[str] = ()) -> None:
    """Reads uploads again after their answers, or aliases of these `profiles`, were taken back."""
    for upload in _here(workspace, AnswerStore(workspace).names(Upload)):
        if not upload.hashes.isdisjoint(hashes) or upload.profile in profiles:
            read(workspace, upload)


def close(workspace: Workspace, transaction: Transaction, upload: Upload, why: str) -> None:
    """Ends the wait of an upload that nobody can answer for any more."""
    clear_queues(AnswerStore(workspace), transaction, upload)
    if upload.outcome == Outcome.ESCALATE:
        _decide(workspace, transaction, upload.name, [], why)


def clear_queues(store: AnswerStore, transaction: Transaction, upload: Upload) -> None:
    for name in review_queue.queues_of(upload):
        review_queue.clear(store, transaction, name)


def _here(workspace: Workspace, ids: Iterable[str]) -> list[Upload]:
    every = (AnswerStore(workspace).get(Upload, upload_id) for upload_id in ids)
    return [upload for upload in every if upload.id and not upload.trouble and contents.is_here(workspace, upload)]


def _decide(
    workspace: Workspace, transaction: Transaction, name: str, results: Sequence[SheetResult], why_not: str
) -> Decision:
    submission = verdict.submission(
        workspace,
        results,
        [flag for result in results for flag in result.flags],
        (),
        names=[name],
        unparsed=why_not,
        policy=policy_at(workspace.project.root),
    )
    return workspace.decide(transaction, submission)
