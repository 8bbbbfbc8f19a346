"""`assay ledger erase` erases an entry's text, with its blobs and whatever repeats it."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec import Struct, structs

from assay.claim_gate.case_file import CaseFile
from assay.claim_gate.stored_case import StoredCase
from assay.core.claims import HANDOVER
from assay.core.wording import counted
from assay.data_gate import review_queue
from assay.data_gate.answers.stored import AnswerStore
from assay.data_gate.uploads import storage
from assay.guard.state_folders import SEALS
from assay.guard.supervision import refuse_under_run
from assay.judge.answers import require_a_reason
from assay.judge.caller import require_a_person
from assay.judge.decide import read_stored_decision
from assay.judge.receipts import read_receipt
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.blobs import redact
from assay.ledger.entry import Entry, EntryKind, from_line, texts_in
from assay.ledger.erasure import ErasedTexts, Erasure, apply_erasure, blobs_of
from assay.ledger.repeats import PhraseFinder, prose_in
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project.root import Directory

# A sheet's stored answers are its results, which must never change unseen. The data gate forgets its own text.
_UNTOUCHED_STATE = ("data/", "server/")
_is_a_reference = re.compile(r"[0-9a-f]{16}").fullmatch


class Erased(Struct, frozen=True):
    erased: int  # blobs
    entries: int  # that lost text
    remains: list[str]  # where the text still is


def erase(entry_id: str, directory: Directory, reason: str) -> Erased:
    """Erasing a decision also erases its receipts, and an uploaded file that it was about.

    The root hash and every checkpoint stay valid.
    """
    require_a_person("erase from the ledger")
    require_a_reason(reason)
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        ledger = workspace.ledger
        target = workspace.ledger.get(entry_id)
        uploads = storage.uploads_behind(workspace, target.id)
        others = {name for upload in uploads for name in (upload.decision, *upload.earlier_decisions)} - {target.id, ""}
        subjects = [target, *map(ledger.get, sorted(others))]
        decisions = [read_stored_decision(entry) for entry in subjects if entry.kind == EntryKind.DECISION]
        entries = [*subjects, *(ledger.get(name) for stored in decisions for name in stored.receipts)]
        hashes = {observation_hash for upload in uploads for observation_hash in upload.hashes}
        entries += _reviews_of(ledger, hashes)
        finder = PhraseFinder(entries, (phrase for entry in entries for phrase in _phrases(workspace, entry)))
        with workspace.transaction() as transaction:
            erasure, format_1_count = _plan(ledger, entries, finder, reason)
            blobs = apply_erasure(ledger, transaction, erasure)
            review_queue.forget(AnswerStore(workspace), transaction, target.id)
            for upload in uploads:
                storage.erase(workspace, transaction, upload)
            _erase_from_state(ledger, transaction, finder)
            transaction.append(EntryKind.ERASURE, f"{target.id}: {reason}", erasure, key=target.id)
        _erase_from_caches(workspace, target, finder)
        remains = list(_remains(workspace, target, finder, format_1_count))
        if not ledger.purge():
            remains.append("the database's files may keep old copies: run this again when it is idle, as its owner")
    return Erased(blobs, len(erasure.entries), remains)


def _reviews_of(ledger: Ledger, hashes: Collection[str]) -> list[Entry]:
    """A review's entry quotes the cells of the sheets that it names."""
    reviews = ledger.newest(EntryKind.REVIEW) if hashes else ()
    return [entry for entry in reviews if any(name.encode() in bytes(entry.body) for name in hashes)]


def _phrases(workspace: Workspace, entry: Entry) -> Iterator[str]:
    """Yields the phrases to erase elsewhere. It leaves out Assay's own wording, ids, and the names of project files."""
    for phrase in _written(workspace.ledger, entry):
        if not (
            _is_a_reference(phrase) or phrase == CaseFile().conflict or os.path.lexists(workspace.project.root / phrase)
        ):
            yield from (phrase, redact(phrase))


def _written(ledger: Ledger, entry: Entry) -> Iterator[str]:
    case = ledger.state(f"case of {entry.id}")
    if stored_case := ledger.state(f"case {msgspec.json.decode(case) if case else entry.id}"):
        yield from prose_in(msgspec.json.decode(stored_case)["case"])
    if entry.kind == EntryKind.DECISION:
        stored = read_stored_decision(entry)
        yield from (statement.quote for statement in stored.decision.statements)
        claims = stored.case.claims
        handed_over = (claim.statement for claim in claims if claim.id == HANDOVER)
        yield from (statement.partition(": ")[2] or statement for statement in handed_over)
    elif entry.kind == EntryKind.RECEIPT:
        receipt = read_receipt(ledger, entry.id)
        yield from prose_in({"input": receipt.input}) if receipt.caller else ()
        for finding in receipt.findings:
            yield from (finding.test, finding.test.rpartition("::")[2], finding.detail.partition("\n")[0])
    else:
        yield from prose_in(msgspec.json.decode(entry.body))


def _plan(ledger: Ledger, entries: Sequence[Entry], finder: PhraseFinder, reason: str) -> tuple[Erasure, int]:
    """Returns the erasure, and how many entries of format 1 have the text, which is part of their leaves."""
    digests = {digest for entry in entries for digest in blobs_of(entry.body).values()}
    digests.update(digest for digest, data in ledger.blobs() if finder.is_in(data.decode(errors="replace")))
    whole = {entry.id for entry in entries}
    lines = {ledger.line(name) or b"": True for name in whole} | dict(finder.candidates(ledger, digests))
    erased = []
    format_1_blobs = set()
    format_1_count = 0
    for line, is_related in lines.items():
        entry = from_line(line)
        numbers = [
            text.number
            for text in texts_in(line)
            if entry.id in whole or text.value in digests or finder.is_in(text.value, is_related=is_related)
        ]
        if numbers:
            erased.append(ErasedTexts(entry.id, tuple(numbers)))
        if entry.format == 1:
            format_1_blobs |= digests.intersection(blobs_of(entry.body).values())
            format_1_count += entry.id in whole or finder.is_in(line.decode(), is_related=is_related)
    return Erasure(entries=tuple(erased), blobs=tuple(sorted(format_1_blobs)), reason=reason), format_1_count


def _erase_from_state(ledger: Ledger, transaction: Transaction, finder: PhraseFinder) -> None:
    for key in ledger.state_keys(""):
        if not key.startswith(_UNTOUCHED_STATE) and (stored := ledger.state(key)):
            record = msgspec.json.decode(stored)
            rest = finder.removed_from(record, is_related=finder.is_linked_from(stored))
            if rest != record and key.startswith("case "):
                # What is gone may have been an objection's evidence, so only a person lets the case go on.
                transaction.set_state(key, structs.replace(msgspec.convert(rest, StoredCase), escalated=True))
            elif rest != record:
                transaction.set_state(key, rest)


def _erase_from_caches(workspace: Workspace, target: Entry, finder: PhraseFinder) -> None:
    state = workspace.project.state
    for file in (*state.glob("packs/*"), *state.glob("results/*")):
        if file.stem == target.id or finder.is_in(redact(file.read_text("utf-8", "replace"))):
            file.unlink()


def _remains(workspace: Workspace, target: Entry, finder: PhraseFinder, format_1_count: int) -> Iterator[str]:
    if format_1_count:
        yield f"the text in {counted(format_1_count, 'entry', 'entries')} of format 1, which the proofs depend on"
    for terms in workspace.project.state.glob(f"{SEALS}/*/terms*.json"):
        if finder.is_in(redact(terms.read_text("utf-8"))):
            yield f"the seal in {terms.parent} needs the tests' names and command, until its task ends"
            break
    with SqliteLedger(workspace.ledger.folder) as local:
        if local.name != workspace.ledger.name and local.has(target.id):
            yield f"{local.name} has a copy from before the move: erase it there too, or delete that file"
