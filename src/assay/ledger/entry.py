"""An entry, and the line of JSON in which it is stored and exported.

Each line names the Merkle leaf before it and ends with a checksum of itself, so an export can be checked with nothing
beside it. The leaf is the line with a salted digest in place of each text, so a text can be erased and the leaf stays.
"""

import os
import re
from collections.abc import Collection, Container
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple, TypeVar

import msgspec

from assay.core.errors import AssayError, StorageError
from assay.project.redaction import JSON_STRING

FORMAT = 2
ERASED = "(erased)"
_SUM_LENGTH = len(',"sum":""}') + 64
_SALT_LENGTH = 32
_TEXTS = b',"texts":'
_ERASED_FLAG = b',"erased":true'
_BLANK = b'"%s"' % ERASED.encode()
_NO_SIGNATURE = b"null"

T = TypeVar("T")
# Where a text starts and ends in its line, and its salt. An erased text has its digest in place of the salt.
Span = tuple[int, int, str]


class EntryKind(StrEnum):
    DECISION = "decision"
    RECEIPT = "receipt"
    APPROVAL = "approval"
    FREEZE = "freeze"
    CASE = "case"
    CONSTRAINT = "constraint"
    ROUTE = "route"
    RECOVERY = "recovery"
    REVIEW = "review"
    PHASE = "phase"
    VIOLATION = "violation"
    UNFREEZE = "unfreeze"
    RESTORE = "restore"
    ERASURE = "erasure"
    TOKEN = "token"
    WAIT = "wait"


class Author(msgspec.Struct, frozen=True):
    project: str
    worktree: str
    actor: str


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    origin: str
    seq: int
    prev: str
    id: str
    date: datetime
    kind: str
    key: str  # what later entries look it up by
    project: str
    worktree: str
    actor: str
    summary: str
    body: msgspec.Raw
    erased: bool = False  # some or all of its text

    def read(self, record: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=record)
        except msgspec.DecodeError as error:
            raise StorageError(f"ledger entry {self.id} is unreadable: {error}", "assay ledger verify") from None


class EntryText(NamedTuple):
    number: int  # among the texts of its line
    value: object


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Entry).decode
_decode_spans = msgspec.json.Decoder(list[Span]).decode
_values = re.compile(JSON_STRING + rb"|[-\d][\d.eE+-]*").finditer
_is_a_digest = re.compile("[0-9a-f]{64}").fullmatch


def to_line(entry: Entry, kept: Container[bytes] = ()) -> tuple[bytes, bytes]:
    """Returns the line and its leaf.

    Each string and number of the summary and body is a text, unless it is in `kept`.
    """
    opening = _encode(entry)[:-1]
    places = [value.span() for value in _values(opening, opening.index(b',"summary":')) if value[0] not in kept]
    salts = os.urandom(len(places) * _SALT_LENGTH // 2).hex(" ", _SALT_LENGTH // 2).split()
    spans = [(start, end, salt) for (start, end), salt in zip(places, salts, strict=True)]
    return _line(opening, spans), _leaf(opening, spans)


def from_line(line: bytes) -> Entry:
    try:
        entry = _decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise StorageError(f"a ledger entry is unreadable: {error}", "assay ledger verify") from None
    if entry.format > FORMAT:
        raise AssayError(f"ledger entry {entry.id} has format {entry.format}, from a newer Assay", "upgrade Assay")
    return entry


def is_intact(line: bytes) -> bool:
    return line[-_SUM_LENGTH:] == _checksum(line[:-_SUM_LENGTH])


def has_erased_text(line: bytes) -> bool:
    return line.endswith(_ERASED_FLAG, 0, -_SUM_LENGTH) and is_intact(line)


def leaf_of(line: bytes) -> bytes:
    """A line without a well-formed list of texts, as in format 1, is its own leaf."""
    parts = _split(line)
    return _leaf(*parts) if parts else line


def texts_in(line: bytes) -> list[EntryText]:
    """Returns the texts that have not been erased."""
    opening, spans = _split(line) or (line, [])
    return [
        EntryText(number, msgspec.json.decode(opening[start:end]))
        for number, (start, end, salt) in enumerate(spans)
        if len(salt) == _SALT_LENGTH
    ]


def without_texts(line: bytes, numbers: Collection[int]) -> bytes:
    """Returns the line with those texts and their salts erased. Its leaf stays the same."""
    if (parts := _split(line)) is None:
        return line
    opening, spans = parts
    rewritten = bytearray()
    moved = []
    at = 0
    for number, (start, end, salt) in enumerate(spans):
        rewritten += opening[at:start]
        text = opening[start:end]
        at = end
        # A signature would confirm a guess at the text that it signed, and is of no more use without it.
        is_signature = rewritten.endswith(b'"signature":')
        if numbers and (number in numbers or is_signature):
            salt = _digest(text, salt)
            text = _NO_SIGNATURE if is_signature else _BLANK
        moved.append((len(rewritten), len(rewritten) + len(text), salt))
        rewritten += text
    return _line(bytes(rewritten) + opening[at:], moved)


def _line(opening: bytes, spans: list[Span]) -> bytes:
    unsummed = opening + _listing(spans)
    return unsummed + _checksum(unsummed)


def _listing(spans: list[Span]) -> bytes:
    for _, _, salt in spans:
        if len(salt) != _SALT_LENGTH:
            return _TEXTS + _encode(spans) + _ERASED_FLAG
    return _TEXTS + _encode(spans)


def _split(line: bytes) -> tuple[bytes, list[Span]] | None:
    """The leaf does not cover the list of texts, so nothing else may stand in it, and an erased text must be blank."""
    cut = line.rfind(_TEXTS)
    opening = line[:cut]
    listing = line[cut:-_SUM_LENGTH]
    try:
        spans = _decode_spans(listing[len(_TEXTS) :].removesuffix(_ERASED_FLAG)) if cut > 0 else None
    except (msgspec.DecodeError, ValueError):
        return None
    if spans is None or listing != _listing(spans):
        return None
    at = 0
    for start, end, salt in spans:
        is_salted = len(salt) == _SALT_LENGTH and salt.isascii()
        if not (at <= start < end <= cut and (is_salted or _is_erased(opening[start:end], salt))):
            return None
        at = end
    return opening, spans


def _is_erased(text: bytes, digest: str) -> bool:
    return text in (_BLANK, _NO_SIGNATURE) and _is_a_digest(digest) is not None


def _leaf(opening: bytes, spans: list[Span]) -> bytes:
    pieces: list[bytes] = []
    at = 0
    for start, end, salt in spans:
        pieces += (opening[at:start], _digest(opening[start:end], salt).encode())
        at = end
    return b'"'.join([*pieces, b"%s%s%d}" % (opening[at:], _TEXTS, len(spans))])  # so each digest is a JSON string


def _digest(text: bytes, salt: str) -> str:
    return sha256(salt.encode() + text).hexdigest() if len(salt) == _SALT_LENGTH else salt


def _checksum(unsummed: bytes) -> bytes:
    return b',"sum":"%s"}' % sha256(unsummed).hexdigest().encode()
