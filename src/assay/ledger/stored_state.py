"""Reads a record that is stored beside the entries, and that names the version of its format."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, StorageError
from assay.ledger.store import Ledger

T = TypeVar("T")


class _Format(Struct):
    format: int


def read_state(ledger: Ledger, key: str, record: type[T], newest_format: int, name: str) -> T | None:
    """`name` says in messages what the record is, as in "the task's record"."""
    if not (stored := ledger.state(key)):
        return None
    try:
        if msgspec.json.decode(stored, type=_Format).format > newest_format:
            raise AssayError(f"{name} was made by a newer Assay", "upgrade Assay")
        return msgspec.json.decode(stored, type=record)
    except msgspec.DecodeError as error:
        raise StorageError(f"{name} in {ledger.name} is damaged: {error}", "put back a copy") from None
