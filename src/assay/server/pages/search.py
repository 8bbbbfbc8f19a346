"""Searches a ledger backwards, a bounded number of entries at a time."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError
from assay.core.evidence import Receipt
from assay.core.wording import listed
from assay.ledger.entry import Entry, EntryKind, from_line
from assay.ledger.store import Ledger, StoredRow

PAGE = 50
REACH = 20_000  # entries that one request looks at
_WIDEST = 2000
_MOST_RECEIPTS = 100


class SearchResult(Struct, frozen=True):
    entries: list[Entry]  # the newest first
    found_in: dict[str, str]  # by decision id: the findings or the summary of its receipt that matched
    unreadable: int
    reached: int  # the place of the oldest entry that was looked at


def search(ledger: Ledger, before: int, kind: str, query: str, reach: int = 0) -> SearchResult:
    """Words that stand in a receipt find the decision that it belongs to, unless receipts are asked for."""
    words = query.casefold().split()
    floor = max(0, before - (reach or REACH))
    # As a line spells them, so that few lines need decoding.
    spelled = [msgspec.json.encode(word).decode()[1:-1] for word in words]
    kinds = {kind, EntryKind.RECEIPT} if words and kind == EntryKind.DECISION else {kind}
    entries: dict[str, Entry] = {}
    found_in: dict[str, str] = {}
    unreadable = 0
    for line, _, filed_as, _ in _backwards(ledger, before, floor):
        if (kind and filed_as not in kinds) or (spelled and not _has_all(line.decode(errors="replace"), spelled)):
            continue
        try:
            entry = from_line(line)
            if words and not _has_all(_text_of(entry), words):
                continue
            if words and kind != EntryKind.RECEIPT and (decision := decision_with(ledger, entry)):
                entries[decision.id] = decision
                found_in[decision.id] = _matching_words(entry.read(Receipt), words)
            elif kind in ("", filed_as):
                entries[entry.id] = entry
        except AssayError:
            unreadable += 1
            continue
        if len(entries) == PAGE:
            return SearchResult([*entries.values()], found_in, unreadable, entry.seq)
    return SearchResult([*entries.values()], found_in, unreadable, floor)


def decision_with(ledger: Ledger, receipt: Entry) -> Entry | None:
    """A decision is recorded straight after its receipts. Returns None for any other kind of entry."""
    following = ledger.rows(receipt.seq + 1, receipt.seq + _MOST_RECEIPTS) if receipt.kind == EntryKind.RECEIPT else ()
    line, _, kind, _ = next((row for row in following if row[2] != EntryKind.RECEIPT), (b"", "", "", ""))
    return from_line(line) if kind == EntryKind.DECISION and receipt.id.encode() in line else None


def _matching_words(receipt: Receipt, words: Sequence[str]) -> str:
    matching = [
        finding.message
        for finding in receipt.findings
        if _has_all(f"{finding.message} {finding.test} {finding.path}", words)
    ]
    return listed(matching, 3) or receipt.summary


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
