"""Searches a ledger backwards, a bounded number of entries at a time."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError
from assay.ledger.entry import Entry, from_line
from assay.ledger.store import Ledger, StoredRow

PAGE = 50
REACH = 20_000  # entries that one request looks at
_WIDEST = 2000


class SearchResult(Struct, frozen=True):
    entries: list[Entry]  # the newest first
    unreadable: int
    reached: int  # the place of the oldest entry that was looked at


def search(ledger: Ledger, before: int, kind: str, query: str) -> SearchResult:
    words = query.casefold().split()
    floor = max(0, before - REACH)
    # As a line spells them, so that few lines need decoding.
    spelled = [msgspec.json.encode(word).decode()[1:-1] for word in words]
    entries = list[Entry]()
    unreadable = 0
    for line, _, filed_as, _ in _backwards(ledger, before, floor):
        if kind not in ("", filed_as) or (spelled and not _has_all(line.decode(errors="replace"), spelled)):
            continue
        try:
            entry = from_line(line)
        except AssayError:
            unreadable += 1
            continue
        if not words or _has_all(_text_of(entry), words):
            entries.append(entry)
        if len(entries) == PAGE:
            return SearchResult(entries, unreadable, entry.seq)
    return SearchResult(entries, unreadable, floor)


def _backwards(ledger: Ledger, stop: int, floor: int) -> Iterator[StoredRow]:
    width = PAGE
    while stop > floor:
        start = max(floor, stop - width)
        yield from reversed(list(ledger.rows(start, stop)))
        stop = start
        width = min(4 * width, _WIDEST)


def _has_all(text: str, words: Sequence[str]) -> bool:
    folded = text.casefold()
    return all(word in folded for word in words)


def _text_of(entry: Entry) -> str:
    """Returns the entry's values. The names of its fields would match every entry of its kind."""
    texts = [entry.id, entry.kind, entry.key, entry.actor, entry.summary]
    try:
        pending = [msgspec.json.decode(entry.body)]
    except (msgspec.DecodeError, ValueError, RecursionError):
        pending = []
    while pending:
        if isinstance(value := pending.pop(), str):
            texts.append(value)
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return "\n".join(texts)
