"""When an upload gets a decision: when it is read, when its last question is answered, and when one is reopened."""

from collections.abc import Collection, Iterable

from msgspec import structs

from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.data_gate import resent_sheets, review_queue, verdict
from assay.data_gate.answers.stored import AnswerStore, Queue, Upload
from assay.data_gate.results.result import SheetResult
from assay.data_gate.uploads.names import unnumbered
from assay.data_gate.uploads.parse import MOST_KEPT, TroubleError, file_of, parsed
from assay.judge.config import policy_at
from assay.judge.workspace import Workspace
from assay.ledger.transaction import Transaction


def read(workspace: Workspace, upload: Upload, *, is_asked_for: bool = False) -> None:
    """Unless it `is_asked_for`, a result that already has its decision gets no other."""
    store = AnswerStore(workspace)
    name = review_queue.of_upload(upload.id)
    try:
        sheet = parsed(workspace.project, upload)  # before the transaction, which others wait for
    except TroubleError as error:
        with workspace.transaction() as transaction:
            if (now := store.get(Upload, upload.id)).id:
                close(workspace, transaction, now, "the file can no longer be read")
                failed = structs.replace(now, manner=upload.manner, trouble=error.trouble, outcome="", result_digest="")
                store.put(transaction, failed, upload.id)
        return
    seen = sheet.result(store).seen
    with workspace.transaction() as transaction:
        if not (now := store.get(Upload, upload.id)).id:  # removed meanwhile
            return
        if is_new := not now.observation_hash:
            resent_sheets.carry_over(store, transaction, unnumbered(now.name), seen)
        result = sheet.result(store)
        if is_new:
            resent_sheets.note_as_sent(store, transaction, unnumbered(now.name), result)
        if now.observation_hash not in ("", result.seen.hash):
            review_queue.clear(store, transaction, name)
        is_still_waiting = now.outcome == Outcome.ESCALATE and result.flags and now.plan_digest == result.plan.digest
        if is_asked_for or (result.digest != now.result_digest and not is_still_waiting):
            decision = _decide(workspace, transaction, now.name, result, "")
            now = structs.replace(
                now,
                manner=upload.manner,
                trouble=None,
                decision=decision.id,
                outcome=decision.decision.value,
                profile=result.plan.name,
                plan_digest=result.plan.digest,
                observation_hash=result.seen.hash,
                result_digest=result.digest,
                rows=len(result.view.units(0)),
            )
            store.put(transaction, now, upload.id)
        store.put(transaction, review_queue.left_by(result, now.decision), name)


def conclude(workspace: Workspace, waiting: Iterable[str], hashes: Collection[str]) -> None:
    """After an answer, for the uploads that were `waiting`. A corrected date can fail a check, and be asked again."""
    store = AnswerStore(workspace)
    touched = [one for one in _here(workspace, waiting) if one.observation_hash in hashes]
    for upload in touched:
        # Too many to keep parsed would make each answer slow, so they wait for their last.
        if len(touched) <= MOST_KEPT or not any(
            one.field_id for one in store.get(Queue, review_queue.of_upload(upload.id)).flags
        ):
            read(workspace, upload)


def reopen(workspace: Workspace, hashes: Collection[str], profiles: Collection[str] = ()) -> None:
    """After answers were taken back, or aliases of these `profiles`."""
    for upload in _here(workspace, AnswerStore(workspace).names(Upload)):
        if upload.observation_hash in hashes or upload.profile in profiles:
            read(workspace, upload)


def close(workspace: Workspace, transaction: Transaction, upload: Upload, why: str) -> None:
    """Nobody can answer for it any more, so nothing may go on waiting."""
    review_queue.clear(AnswerStore(workspace), transaction, review_queue.of_upload(upload.id))
    if upload.outcome == Outcome.ESCALATE:
        _decide(workspace, transaction, upload.name, None, why)


def _here(workspace: Workspace, ids: Iterable[str]) -> list[Upload]:
    """With PostgreSQL, another machine may have the file."""
    every = (AnswerStore(workspace).get(Upload, one) for one in ids)
    return [one for one in every if one.id and not one.trouble and file_of(workspace.project, one).is_file()]


def _decide(
    workspace: Workspace, transaction: Transaction, name: str, result: SheetResult | None, why_not: str
) -> Decision:
    submission = verdict.submission(
        workspace,
        [result] if result else [],
        result.flags if result else [],
        (),
        names=[name],
        unparsed=why_not,
        policy=policy_at(workspace.project.root),
    )
    return workspace.decide(transaction, submission)
