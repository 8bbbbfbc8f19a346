"""An erasure names the texts that it takes out of each entry. The same record erases them from a server's copy."""

import msgspec
from msgspec import Struct

from assay.core.errors import RefusedError
from assay.ledger.entry import from_line, is_intact, texts_in, without_texts
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction


class ErasedTexts(Struct, frozen=True):
    id: str
    numbers: tuple[int, ...]


class Erasure(Struct, frozen=True, kw_only=True):
    entries: tuple[ErasedTexts, ...] = ()
    blobs: tuple[str, ...] = ()  # of entries of format 1; a later entry's blob goes with the text that names it
    reason: str = ""


class _BodyWithBlobs(Struct, frozen=True):
    blobs: dict[str, str] = {}


def blobs_of(body: msgspec.Raw) -> dict[str, str]:
    """Returns the digests of the blobs that an entry's body names, by what each blob is."""
    try:
        return msgspec.json.decode(body, type=_BodyWithBlobs).blobs
    except (msgspec.DecodeError, ValueError, RecursionError):
        return {}


def apply_erasure(ledger: Ledger, transaction: Transaction, erasure: Erasure) -> int:
    """Returns the number of blobs erased. Applying an erasure again changes nothing."""
    digests = set(erasure.blobs)
    for erased in erasure.entries:
        if (line := ledger.line(erased.id)) is None:
            continue
        if not is_intact(line):  # a new checksum would hide the edit
            raise RefusedError(f"entry {erased.id} was edited: it does not match its checksum", "assay ledger verify")
        numbers = set(erased.numbers)
        values = {text.value for text in texts_in(line) if text.number in numbers}
        digests.update(digest for digest in blobs_of(from_line(line).body).values() if digest in values)
        transaction.rewrite(erased.id, without_texts(line, numbers))
    return sum(map(transaction.erase_blob, digests))
