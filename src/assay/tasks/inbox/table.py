"""The table of an inbox's records. It is no part of any ledger, and may be deleted at any time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

# A record's key, the origin that it follows from, its rank if it is a waiting decision, and its JSON.
InboxRow = tuple[str, str, bytes | None, bytes]


class InboxTable(ABC):
    """The rows of one project's inbox."""

    @abstractmethod
    def revision(self) -> int:
        """Every write raises it. Read it before the rows that a write depends on."""

    @abstractmethod
    def values(self, keys: Collection[str]) -> list[tuple[str, bytes]]: ...

    @abstractmethod
    def ranked(self, skipped: int, most: int) -> list[bytes]:
        """Returns the values of the rows that have a rank, in its order."""

    @abstractmethod
    def rows_of(self, origin: str) -> list[InboxRow]: ...

    @abstractmethod
    def write(self, revision: int, rows: Sequence[InboxRow], deleted: Sequence[str]) -> bool:
        """Writes all, or nothing if another server has written since `revision`. Returns which."""

    @abstractmethod
    def clear(self, origin: str | None) -> None:
        """Deletes the rows that follow from one ledger, or with None every row."""
