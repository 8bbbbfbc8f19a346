"""What the data gate keeps between runs. It lives beside the ledger's entries, and commits with them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, StorageError
from assay.data_gate.answers.protocol import Envelope, Request
from assay.data_gate.answers.validator import RejectedPatch
from assay.data_gate.formats import DOUBTS, Reason
from assay.data_gate.profiles.profile import Field
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction

FORMAT = 1
KEEP, DROP, MERGE, APART = "keep", "drop", "merge", "apart"
VERDICTS: dict[Reason, tuple[str, ...]] = {
    **dict.fromkeys(DOUBTS, (KEEP, DROP)),
    Reason.BUSINESS_MERGE_REQUIRED: (MERGE, APART),
    Reason.KEY_IN_OTHER_SHEET: (APART, DROP),
    Reason.UNREAD_TABLE: (DROP,),
}


class Stored(Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class Answer(Struct, frozen=True):
    """A person's: a value as text, a verdict on rows, or None for "it has no value"."""

    value: str | None
    group: str


class Round(Struct, frozen=True, kw_only=True):
    """One patch set, applied."""

    envelope: Envelope | None  # None for answers from the cache
    digest: str
    values: dict[str, str]  # the valid ones, by question
    rejected: tuple[RejectedPatch, ...] = ()


class Record(Stored, frozen=True, kw_only=True):
    """All that was said about one set of observations."""

    attempt: int = 0
    pending: dict[str, Request] = {}  # by the profile's digest, and whether the rules were on
    rounds: tuple[Round, ...] = ()
    answers: dict[str, Answer] = {}


class LastSent(Stored, frozen=True, kw_only=True):
    """The sheet that was last read under one name, so that its answers can go on to the next."""

    observation_hash: str = ""
    rows: dict[int, str] = {}  # by row number, for those that were asked about: a digest of the named cells


class Decided(Stored, frozen=True, kw_only=True):
    """What a run with patches came to, for its replays."""

    decision: str = ""


class Alias(Struct, frozen=True, kw_only=True):
    id: str  # of the group whose answer it is
    profile: str
    field: str
    token: str
    context: dict[str, str]
    value: str | None
    by: str


class Aliases(Stored, frozen=True, kw_only=True):
    by_id: dict[str, Alias] = {}  # by `alias_key`


class ReviewFlag(Struct, frozen=True, kw_only=True, gc=False):
    """One thing that waits for a person."""

    sheet: str
    row: int | None = None
    cell: str | None = None
    field: str | None = None
    field_id: str = ""  # what an answer is filed under; empty where only the sheet or the profile can be corrected
    reason: Reason
    message: str
    token: str = ""
    context: dict[str, str] = {}
    suggestion: str | None = None
    group: str


class Queue(Stored, frozen=True, kw_only=True):
    """What one sheet left to review. A person needs neither the sheet nor the profile to answer."""

    profile: str = ""
    observation_hash: str = ""
    decision: str = ""
    fields: dict[str, Field] = {}
    flags: tuple[ReviewFlag, ...] = ()


class Filing(Struct, frozen=True, kw_only=True):
    """What an answer did to one queue."""

    name: str
    taken: Queue  # with only the flags that left it
    earlier: dict[str, Answer | None]  # by field id


class Step(Stored, frozen=True, kw_only=True):
    """One of a person's latest answers, with all that undoing it takes."""

    group: str = ""
    token: str = ""
    value: str | None = None
    filings: tuple[Filing, ...] = ()
    alias: Alias | None = None  # that it made


class Manner(Struct, frozen=True, kw_only=True):
    """What a person chose where a file left it open."""

    encoding: str = ""
    tab: str = ""
    profile: str = ""


class Trouble(Struct, frozen=True):
    """Why a file was not read, and the part of its Manner, if any, that would settle it."""

    message: str
    remedy: str
    asks: Literal["", "encoding", "tab", "profile"] = ""
    options: tuple[str, ...] = ()


class Upload(Stored, frozen=True, kw_only=True):
    """A file that came through the pages. Its bytes are in the state folder, under its id."""

    id: str = ""  # its batch's, a hyphen, and its place there
    name: str = ""
    suffix: str = ""
    size: int = 0
    by: str = ""
    date: datetime | None = None
    manner: Manner = Manner()
    trouble: Trouble | None = None
    # The rest is as of its latest decision.
    decision: str = ""
    outcome: str = ""
    profile: str = ""
    plan_digest: str = ""
    observation_hash: str = ""
    result_digest: str = ""
    rows: int = 0

    @property
    def batch(self) -> str:
        return self.id.rpartition("-")[0]


class Cached(Stored, frozen=True, kw_only=True):
    """A model's answer to a task, as the keys of a patch."""

    answer: dict[str, str | int | float | bool | None] = {}


T = TypeVar("T", bound=Stored)


class Store:
    def __init__(self, ledger: Ledger, project: str) -> None:
        self._ledger, self._project = ledger, project

    def get(self, kind: type[T], name: str = "") -> T:
        """An empty one, if there is none."""
        data = self._ledger.state(self._key(kind, name)) or b"{}"
        try:
            if msgspec.json.decode(data, type=Stored).format > FORMAT:
                raise AssayError("this project's recoveries were stored by a newer Assay", "upgrade Assay")
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise StorageError(f"a stored recovery is unreadable: {error}", "put back a copy of the ledger") from None

    def put(self, transaction: Transaction, value: Stored, name: str = "") -> None:
        if value == type(value)():
            transaction.drop_state(self._key(type(value), name))
        else:
            transaction.set_state(self._key(type(value), name), value)

    def names(self, kind: type[Stored]) -> list[str]:
        prefix = self._key(kind, "")
        return [key.removeprefix(prefix) for key in sorted(self._ledger.state_keys(prefix))]

    def every(self, kind: type[T]) -> Iterator[tuple[str, T]]:
        return ((name, self.get(kind, name)) for name in self.names(kind))

    def _key(self, kind: type[Stored], name: str) -> str:
        return f"data/{_SHELVES[kind]}/{self._project}//{name}"


_SHELVES: dict[type[Stored], str] = {
    Record: "record",
    Aliases: "aliases",
    Queue: "queue",
    Cached: "cache",
    LastSent: "sent",
    Decided: "decided",
    Step: "step",
    Upload: "upload",
}
