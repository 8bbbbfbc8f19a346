"""Which values of an entry's body are its structure, which no erasure touches. All the others are its text.

Structure is what rules and look-ups read: field names, enums, numbers, dates, ids, digests and short names.
A new field is text unless its type or its name says otherwise.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

from assay.core.claims import CHECKED, HANDOVER, STATEMENT_IDS
from assay.project.redaction import hide_by_pattern, is_known_secret

# What people, agents and tests wrote. It is text even where it looks like a digest.
PROSE = frozenset(
    """reason text note constraints statement assumptions need_verify conflict context task quote input target
    test tests failing accepted""".split()  # noqa: SIM905
)
_NAMES = frozenset(
    """capability version code caller owner owner_agent agent lead by signer via role triggers answers choice phase
    response operation""".split()  # noqa: SIM905
)
_is_a_name = re.compile(r"[\w.@+-]{1,64}").fullmatch
_is_a_digest = re.compile(r"[0-9a-f]{16}|[0-9a-f]{40}|[0-9a-f]{64}").fullmatch
_encode = msgspec.json.Encoder().encode
# The ids of the claims that Assay makes itself, and the mark of a run that stopped early.
_OWN_WORDS = frozenset(map(_encode, ("", "summary", "body", *CHECKED, HANDOVER, *STATEMENT_IDS, "partial")))


def structure_of(body: object) -> set[bytes]:
    """Returns the body's strings and numbers that are not text, as JSON spells them."""
    kept = set(_OWN_WORDS)
    if isinstance(body, dict):  # a record without a class
        for name, value in body.items():
            kept.add(_encode(name))
            _collect(value, name, kept)
    else:
        _collect(body, "", kept)
    return kept


def _collect(value: object, field: str, kept: set[bytes]) -> None:
    if type(value) is str:
        if value and _is_structure(value, field):
            kept.add(_encode(value))
    elif value is None or type(value) is bool:
        return
    elif isinstance(value, Struct):
        words, fields = _layout(type(value))
        kept |= words
        for name in fields:
            _collect(getattr(value, name), name, kept)
    elif isinstance(value, (list, tuple, set, frozenset)):
        for item in value:
            _collect(item, field, kept)
    elif isinstance(value, dict):
        kept.update(b'"%s"' % str(key).encode() for key in value if field == "blobs" or type(key) is not str)
        # A blob's digest is text, or a short blob could be guessed from it after its erasure.
        for item in () if field == "blobs" else value.values():
            _collect(item, field, kept)
    elif value is not msgspec.UNSET and field != "signature":
        kept.add(_encode(value))


def _is_structure(value: str, field: str) -> bool:
    if field in _NAMES:
        return _is_a_name(value) is not None and hide_by_pattern(value) == value
    # An erased decision needs its signers' public keys to be answered, and its branch to be replaced by a later one.
    if field in ("signers", "branch"):
        return True
    return _is_a_digest(value) is not None and field not in PROSE and not is_known_secret(value)


@cache
def _layout(record: type[Struct]) -> tuple[frozenset[bytes], list[str]]:
    """Returns the words that the class fixes, and the fields to look into. A field of type Any is all text."""
    config = record.__struct_config__
    fields = msgspec.structs.fields(record)
    words: list[object] = [config.tag_field, config.tag, *(field.encode_name for field in fields)]
    for field in fields:
        words += (word for part in _parts(field.type) if get_origin(part) is Literal for word in get_args(part))
    return frozenset(map(_encode, words)), [field.name for field in fields if Any not in _parts(field.type)]


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)
