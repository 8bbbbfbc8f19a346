"""An upload gets a decision when it is read, when its last question is answered, and when a question is reopened."""

from collections.abc import Collection, Iterable

from msgspec import structs

from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.data_gate import resent_sheets, review_queue, verdict
from assay.data_gate.answers.stored import AnswerStore, Queue, Upload
from assay.data_gate.results.result import SheetResult
from assay.data_gate.uploads.names import unnumbered
from assay.data_gate.uploads.parse import MAX_CACHED, TroubleError, file_of, parse_upload
from assay.judge.config import policy_at
from assay.judge.workspace import Workspace
from assay.ledger.transaction import Transaction


def read(workspace: Workspace, upload: Upload, *, is_asked_for: bool = False) -> None:
    """Unless it `is_asked_for`, a result that already has its decision gets no other."""
    store = AnswerStore(workspace)
    name = review_queue.of_upload(upload.id)
    try:
        sheet = parse_upload(workspace.project, upload)  # before the transaction, which others wait for
    except TroubleError as error:
        with workspace.transaction() as transaction:
            if (now := store.get(Upload, upload.id)).id:
                close(workspace, transaction, now, "the file can no longer be read")
                failed = structs.replace(
                    now, options=upload.options, trouble=error.trouble, outcome="", result_digest=""
                )
                store.put(transaction, failed, upload.id)
        return
    observations = sheet.result(store).observations
    with workspace.transaction() as transaction:
        if not (now := store.get(Upload, upload.id)).id:  # removed meanwhile
            return
        if is_new := not now.observation_hash:
            resent_sheets.carry_over(store, transaction, unnumbered(now.name), observations)
        result = sheet.result(store)
        if is_new:
            resent_sheets.note_as_sent(store, transaction, unnumbered(now.name), result)
        if now.observation_hash not in ("", result.observations.hash):
            review_queue.clear(store, transaction, name)
        is_still_waiting = now.outcome == Outcome.ESCALATE and result.flags and now.plan_digest == result.plan.digest
        if is_asked_for or (result.digest != now.result_digest and not is_still_waiting):
            decision = _decide(workspace, transaction, now.name, result, "")
            now = structs.replace(
                now,
                options=upload.options,
                trouble=None,
                decision=decision.id,
                outcome=decision.decision.value,
                profile=result.plan.name,
                plan_digest=result.plan.digest,
                observation_hash=result.observations.hash,
                result_digest=result.digest,
                rows=len(result.view.units(0)),
            )
            store.put(transaction, now, upload.id)
        store.put(transaction, review_queue.left_by(result, now.decision), name)


def conclude(workspace: Workspace, waiting: Iterable[str], hashes: Collection[str]) -> None:
    """Reads the `waiting` uploads again after an answer. A corrected date can fail a check, and be asked again."""
    store = AnswerStore(workspace)
    touched = [upload for upload in _here(workspace, waiting) if upload.observation_hash in hashes]
    for upload in touched:
        flags = store.get(Queue, review_queue.of_upload(upload.id)).flags
        # With too many to keep parsed, each answer would be slow, so an upload waits for its last one.
        if len(touched) <= MAX_CACHED or not any(flag.field_id for flag in flags):
            read(workspace, upload)


def reopen(workspace: Workspace, hashes: Collection[str], profiles: Collection[str] = ()) -> None:
    """Reads uploads again after their answers, or aliases of these `profiles`, were taken back."""
    for upload in _here(workspace, AnswerStore(workspace).names(Upload)):
        if upload.observation_hash in hashes or upload.profile in profiles:
            read(workspace, upload)


def close(workspace: Workspace, transaction: Transaction, upload: Upload, why: str) -> None:
    """Ends the wait of an upload that nobody can answer for any more."""
    review_queue.clear(AnswerStore(workspace), transaction, review_queue.of_upload(upload.id))
    if upload.outcome == Outcome.ESCALATE:
        _decide(workspace, transaction, upload.name, None, why)


def _here(workspace: Workspace, ids: Iterable[str]) -> list[Upload]:
    """Returns the uploads whose files are on this machine. With PostgreSQL, another may have them."""
    every = (AnswerStore(workspace).get(Upload, upload_id) for upload_id in ids)
    return [
        upload for upload in every if upload.id and not upload.trouble and file_of(workspace.project, upload).is_file()
    ]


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
