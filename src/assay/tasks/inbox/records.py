"""What the inbox remembers between entries. A record holds no text, since text can be erased from a ledger."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import TypeVar

from msgspec import Struct

from assay.tasks.waiting import SEVERITIES

_LAST_DATE = datetime.max.replace(tzinfo=UTC)


class _Record(Struct, frozen=True, array_like=True, tag=True, gc=False):
    origin: str  # of the ledger that it follows from


class Waiting(_Record, frozen=True):
    """A decision that waits. Once it is answered, it stays until the work moves on, so that the answer is seen."""

    id: str
    date: datetime  # in UTC
    severity: str
    subjects: tuple[str, ...]  # the keys of the notes that name it
    answer: tuple[datetime, str] | None = None  # the date and id of the newest

    @property
    def rank(self) -> bytes:
        """Sorts the most severe first, then the oldest. The answered follow, with the newest answer first."""
        if self.answer:
            return f"~ {(_LAST_DATE - self.answer[0]).total_seconds():020.6f} {self.origin} {self.id}".encode()
        date = self.date.isoformat(timespec="microseconds")
        return f"{SEVERITIES.index(self.severity)} {date} {self.origin} {self.id}".encode()


class Note(_Record, frozen=True):
    """The id of the decision that waits under a subject, or the last case key that was seen there."""

    value: str


class Tally(_Record, frozen=True):
    counts: tuple[int, ...] = (0,) * len(SEVERITIES)  # of the decisions that wait, by severity


class Position(_Record, frozen=True):
    """How much of a ledger the other records follow from."""

    read: int = 0
    last: str = ""  # the leaf hash of the last entry that was read
    first_size: int = 0  # the ledger's size when the reading began


Record = Waiting | Note | Tally | Position
R = TypeVar("R", bound=Record)


def key_of(*parts: str) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def waiting_key(origin: str, decision_id: str) -> str:
    return key_of(origin, "decision", decision_id)


def tally_key(origin: str) -> str:
    return key_of(origin, "tally")


def position_key(origin: str) -> str:
    return key_of(origin, "position")


class Records:
    """Reads stored records as they are needed, and gathers changes for the caller to store."""

    def __init__(self, fetch: Callable[[Collection[str]], Mapping[str, Record]]) -> None:
        self._fetch = fetch
        self._stored: dict[str, Record | None] = {}
        self._written: dict[str, Record | None] = {}

    def fetch(self, keys: Iterable[str]) -> list[Record]:
        """Reads many at once, so that `get` need not. Returns those that it found."""
        missing = set(keys) - self._stored.keys()
        found = self._fetch(missing) if missing else {}
        self._stored |= dict.fromkeys(missing) | dict(found)
        return list(found.values())

    def get(self, key: str, kind: type[R]) -> R | None:
        if key not in self._written and key not in self._stored:
            self.fetch([key])
        record = self._written[key] if key in self._written else self._stored[key]
        return record if isinstance(record, kind) else None

    def put(self, key: str, record: Record | None) -> None:
        """None deletes the record."""
        self._written[key] = record

    def changes(self) -> dict[str, Record | None]:
        stored = self._stored
        return {key: record for key, record in self._written.items() if key not in stored or stored[key] != record}
