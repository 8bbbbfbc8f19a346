"""Records a tool's run as a receipt, and later weighs that receipt as evidence."""

import contextlib
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import structs

from assay.core.digest import digest_of
from assay.core.evidence import Evidence, EvidenceKind, Receipt, ToolStatus
from assay.ledger.blobs import MAX_BLOB, redact, redact_values
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction

MAX_FINDINGS = 200
_MAX_DETAIL = 1000
_MAX_MESSAGE = 500
_DETAILS = "details"
_RESULT = "result"
_SEPARATOR = "\x1e"


def record_receipt(transaction: Transaction, receipt: Receipt, texts: Mapping[str, str]) -> Receipt:
    """Appends it, with `texts` and its findings' details as blobs. Returns it as `read_receipt` would."""
    findings = [
        structs.replace(
            finding,
            message=redact(finding.message)[:_MAX_MESSAGE],
            test=redact(finding.test)[:_MAX_MESSAGE],
            detail=redact(finding.detail)[:_MAX_DETAIL].replace(_SEPARATOR, " "),
        )
        for finding in receipt.findings[:MAX_FINDINGS]
    ]
    notes = [redact(note) for note in receipt.notes]
    if unlisted := len(receipt.findings) - len(findings):
        notes.append(f"{unlisted} more findings are not listed")
    texts = {**texts, _DETAILS: _SEPARATOR.join(finding.detail for finding in findings)}
    blobs = {name: transaction.put_blob(text) for name, text in texts.items() if text.strip(_SEPARATOR)}
    output = None
    # An output that is too long for a blob is kept as text, with its middle cut.
    if receipt.output is not None and len(encoded := msgspec.json.encode(receipt.output)) <= MAX_BLOB:
        output = redact_values(receipt.output)
        blobs[_RESULT] = transaction.put_blob(msgspec.json.encode(output).decode(), is_redacted=True)
    elif receipt.output is not None:
        blobs[_RESULT] = transaction.put_blob((encoded[:MAX_BLOB] + encoded[-MAX_BLOB:]).decode(errors="replace"))
    shown = structs.replace(
        receipt,
        input=redact_values(receipt.input),
        output=output,
        summary=redact(receipt.summary),
        findings=tuple(findings),
        notes=tuple(notes),
        blobs=blobs,
    )
    stored = structs.replace(
        shown, output=None, findings=tuple(structs.replace(finding, detail="") for finding in findings)
    )
    summary = f"{shown.capability} {shown.status}: {shown.summary}"
    transaction.append(EntryKind.RECEIPT, summary, stored, id=shown.id, key=digest_of(_run_identity(shown)))
    return shown


def read_receipt(ledger: Ledger, receipt_id: str) -> Receipt:
    receipt = ledger.get(receipt_id).read(Receipt)
    with contextlib.suppress(msgspec.DecodeError):  # it has none, or it was cut or erased
        receipt = structs.replace(
            receipt, output=msgspec.json.decode(ledger.blob(receipt.blobs.get(_RESULT, "")) or "")
        )
    details = (ledger.blob(receipt.blobs.get(_DETAILS, "")) or "").split(_SEPARATOR)
    if len(details) != len(receipt.findings):
        return receipt  # erased
    pairs = zip(receipt.findings, details, strict=True)
    return structs.replace(
        receipt, findings=tuple(structs.replace(finding, detail=detail) for finding, detail in pairs)
    )


def weigh(cited: Receipt, runs: Sequence[Receipt], contents: str) -> Evidence:
    """Returns a receipt as evidence, given the digest that what it examined has now.

    `runs` are those on the same input and contents, newest first. The newest counts, whichever was cited.
    """
    newest = runs[0] if runs else cited
    if not runs:
        need_verify = "it is not on record"
    elif not cited.examined:
        need_verify = "it examined nothing"
    elif cited.examined != contents:
        need_verify = "it is stale: what it examined has changed"
    else:
        need_verify = ""
    return Evidence(
        id=cited.id,
        kind=EvidenceKind.TOOL,
        source=newest.capability,
        summary=newest.summary,
        status=newest.status,
        need_verify=need_verify,
        outcome=newest.on_fail,
        remedy="run it again, and change nothing meanwhile" if need_verify else newest.remedy,
        claim_types=newest.claim_types,
        unstable=newest.status is ToolStatus.PASS and any(run.status is ToolStatus.FAIL for run in runs),
    )


def same_runs(ledger: Ledger, receipt: Receipt) -> list[Receipt]:
    """Returns the runs on the same input and contents, newest first."""
    return runs_of(ledger, *_run_identity(receipt))


def runs_of(ledger: Ledger, capability: str, version: str, given: object, examined: str) -> list[Receipt]:
    key = digest_of((capability, version, given, examined))
    return [entry.read(Receipt) for entry in ledger.newest(EntryKind.RECEIPT, key)]


def _run_identity(receipt: Receipt) -> tuple[str, str, object, str]:
    return receipt.capability, receipt.version, receipt.given or receipt.input, receipt.examined
