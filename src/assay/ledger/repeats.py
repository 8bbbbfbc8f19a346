"""Finds where else a ledger holds the words of the entries that are being erased."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import timedelta

import msgspec

from assay.ledger.blobs import redact
from assay.ledger.entry import ERASED, Entry, from_line
from assay.ledger.store import Ledger
from assay.ledger.structure import PROSE

# Shorter words, such as the reason "flaky", turn up by chance. They are looked for only in related records.
_DISTINCTIVE = 12
_ONE_COMMAND = timedelta(seconds=1)


class PhraseFinder:
    """Looks for the phrases that people, agents and tests wrote in some entries."""

    def __init__(self, entries: Sequence[Entry], phrases: Iterable[str]) -> None:
        self._entries = entries
        self._links = {name for entry in entries for name in (entry.id, entry.key) if len(name) >= _DISTINCTIVE}
        self._phrases = {phrase.strip() for phrase in phrases} - {"", ERASED}
        self._distinctive = [phrase for phrase in self._phrases if len(phrase) >= _DISTINCTIVE]
        short = [re.escape(phrase) for phrase in self._phrases if len(phrase) < _DISTINCTIVE]
        self._short = re.compile(rf"(?<!\w)(?:{'|'.join(short)})(?!\w)" if short else "(?!)", re.ASCII)

    def is_in(self, text: object, *, is_related: bool = False) -> bool:
        if not isinstance(text, str):
            return False
        if is_related and self._short.search(text):
            return True
        # To the end of a word, so that `test_total` is not found in `test_total_is_rounded`.
        present = (phrase for phrase in self._distinctive if phrase in text)
        return any(re.search(rf"{re.escape(phrase)}(?:(?<!\w)|(?!\w))", text, re.ASCII) for phrase in present)

    def is_linked_from(self, record: bytes) -> bool:
        return any(name.encode() in record for name in self._links)

    def candidates(self, ledger: Ledger, digests: Collection[str]) -> Iterator[tuple[bytes, bool]]:
        """Yields each line that may repeat a phrase or name one of the blobs, and whether it is a related record."""
        spelled = [msgspec.json.encode(phrase)[1:-1] for phrase in (*self._phrases, *digests)]
        for line, *_ in ledger.rows():
            if any(phrase in line for phrase in spelled):
                date = from_line(line).date
                is_near = any(abs(date - entry.date) < _ONE_COMMAND for entry in self._entries)
                yield line, is_near or self.is_linked_from(line)

    def removed_from(self, value: object, *, is_related: bool, is_prose: bool = False) -> object:
        """Returns a state record without the phrases. Only prose changes, because rules may read any other field."""
        if isinstance(value, dict):
            return {
                name: self.removed_from(inner, is_related=is_related, is_prose=is_prose or name in PROSE)
                for name, inner in value.items()
            }
        if isinstance(value, list):
            return [self.removed_from(inner, is_related=is_related, is_prose=is_prose) for inner in value]
        if is_prose and isinstance(value, str):
            # An entry has its secrets redacted, and the state has not.
            return ERASED if any(self.is_in(text, is_related=is_related) for text in (value, redact(value))) else value
        return value


def prose_in(value: object, is_prose: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from prose_in(inner, is_prose or name in PROSE)
    elif isinstance(value, list):
        for inner in value:
            yield from prose_in(inner, is_prose)
    elif is_prose and isinstance(value, str):
        yield value
