"""What the data gate keeps between runs. It lives beside the ledger's entries, and commits with them."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct, structs

from assay.core.errors import AssayError, StorageError
from assay.data_gate.answers.protocol import Envelope, RecoveryRequest
from assay.data_gate.answers.validator import RejectedPatch
from assay.data_gate.column_types.field import Field
from assay.data_gate.vocabulary import DOUBTS, Reason
from assay.judge.workspace import Workspace
from assay.ledger.transaction import Transaction

FORMAT = 1
MAX_EARLIER = 20  # answers to one cell that can come back
KEEP = "keep"
DROP = "drop"
MERGE = "merge"
APART = "apart"
YES = "yes"
NO = "no"
HEADINGS = "headings"  # answers about renamed headings are stored under this, in place of an observation hash
VERDICTS: dict[Reason, tuple[str, ...]] = {
    **dict.fromkeys(DOUBTS, (KEEP, DROP)),
    Reason.BUSINESS_MERGE_REQUIRED: (MERGE, APART),
    Reason.KEY_IN_OTHER_SHEET: (APART, DROP),
    Reason.UNREAD_TABLE: (DROP,),
    Reason.RENAMED_HEADER: (YES, NO),
}


def place_of(file: str, tab: str | None) -> str:
    """Returns the name of a sheet's queue, which tells it from a sheet with the same contents."""
    return f"{file}//{tab or ''}"


class StoredRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class StoredAnswer(Struct, frozen=True, omit_defaults=True):
    """A person's answer: a value as text, a verdict on rows, or None for "it has no value"."""

    value: str | None
    group: str
    by: str = ""
    serial: int = 0  # the same for all that one click gave, and higher for a later one
    rounds: int = 0  # of patches that came before it
    earlier: "tuple[StoredAnswer, ...]" = ()  # those that it replaced, the latest first

    def over(self, replaced: "StoredAnswer | None") -> "StoredAnswer":
        return structs.replace(self, earlier=replaced.history[:MAX_EARLIER]) if replaced else self

    @property
    def history(self) -> "tuple[StoredAnswer, ...]":
        return (structs.replace(self, earlier=()), *self.earlier) if self.earlier else (self,)

    def without(self, is_withdrawn: "Callable[[StoredAnswer], bool]") -> "StoredAnswer | None":
        """Returns the latest answer to the cell that is left."""
        left = [answer for answer in self.history if not is_withdrawn(answer)]
        return structs.replace(left[0], earlier=tuple(left[1:])) if left else None


class Round(Struct, frozen=True, kw_only=True):
    """One patch set, applied."""

    envelope: Envelope | None  # None for answers from the cache
    digest: str
    values: dict[str, str]  # the valid ones, by question
    rejected: tuple[RejectedPatch, ...] = ()


class SheetAnswers(StoredRecord, frozen=True, kw_only=True):
    """All that was said about one set of observations."""

    attempt: int = 0
    pending: dict[str, RecoveryRequest] = {}  # by the profile's digest, and whether the rules were on
    rounds: tuple[Round, ...] = ()
    answers: dict[str, StoredAnswer] = {}
    # Sheets with the same contents share this record. By its queue's name, such a sheet has its own answers here.
    twins: dict[str, dict[str, StoredAnswer]] = {}

    def answers_in(self, place: str) -> dict[str, StoredAnswer]:
        return self.twins.get(place, self.answers)

    def with_answers(self, place: str, answers: dict[str, StoredAnswer]) -> "SheetAnswers":
        if place in self.twins:
            return structs.replace(self, twins=self.twins | {place: answers})
        return structs.replace(self, answers=answers)


class LastSent(StoredRecord, frozen=True, kw_only=True):
    """The sheet that was last read under one name, so that its answers can go on to the next."""

    observation_hash: str = ""
    place: str = ""  # the name of its queue
    rows: dict[int, str] = {}  # by row number, for those that were asked about: a digest of the named cells


class PatchDecision(StoredRecord, frozen=True, kw_only=True):
    """The decision of a run with patches, kept for its replays."""

    decision: str = ""


class Alias(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str  # of the group whose answer it is
    profile: str
    field: str
    token: str
    context: dict[str, str]
    value: str | None
    by: str
    serial: int = 0  # of the answer
    conventions: tuple[str, ...] = ()  # the date orders or decimal marks that give this value, if others do not
    replaced: "Alias | None" = None


class Aliases(StoredRecord, frozen=True, kw_only=True):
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


class Queue(StoredRecord, frozen=True, kw_only=True):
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
    earlier: dict[str, StoredAnswer | None]  # by field id


class UndoStep(StoredRecord, frozen=True, kw_only=True):
    """One of a person's latest answers, with all that undoing it takes."""

    group: str = ""
    token: str = ""
    value: str | None = None
    filings: tuple[Filing, ...] = ()
    alias: Alias | None = None  # that it made; of several, the first
    serial: int = 0
    suggestions: int = 0  # that it confirmed at once


class UploadOptions(Struct, frozen=True, kw_only=True):
    """What a person chose where a file left it open."""

    encoding: str = ""
    tab: str = ""
    profile: str = ""


class Trouble(Struct, frozen=True):
    """Why a file was not read, and the one of its UploadOptions, if any, that would settle it."""

    message: str
    remedy: str
    asks: Literal["", "encoding", "tab", "profile", "columns"] = ""
    options: tuple[str, ...] = ()


class UploadedTab(Struct, frozen=True, kw_only=True):
    """What became of one tab of an uploaded file."""

    name: str  # empty for a text file
    fate: Literal["read", "empty", "other", "unread"]  # "other" holds nothing like the profile's columns
    rows: int = 0  # that were read, or that were not although they may belong
    observation_hash: str = ""


class UploadedBytes(StoredRecord, frozen=True, kw_only=True):
    """An upload's contents are blobs of the ledger, so that every machine which shares it can read them."""

    digest: str = ""
    blobs: tuple[str, ...] = ()


class Upload(StoredRecord, frozen=True, kw_only=True):
    """A file that came through the pages."""

    id: str = ""  # its batch's, a hyphen, and its place there
    name: str = ""
    suffix: str = ""
    size: int = 0
    by: str = ""
    date: datetime | None = None
    options: UploadOptions = msgspec.field(name="manner", default=UploadOptions())
    trouble: Trouble | None = None
    # The rest is as of its latest decision.
    decision: str = ""
    outcome: str = ""
    profile: str = ""
    plan_digest: str = ""
    observation_hash: str = ""  # of its first tab
    result_digest: str = ""
    rows: int = 0
    tabs: tuple[UploadedTab, ...] = ()
    earlier_decisions: tuple[str, ...] = ()

    @property
    def hashes(self) -> set[str]:
        return {self.observation_hash, *(tab.observation_hash for tab in self.tabs)} - {""}

    @property
    def batch(self) -> str:
        return self.id.rpartition("-")[0]


class SavedProfile(StoredRecord, frozen=True, kw_only=True):
    """A profile that was made on a page."""

    text: str = ""  # TOML
    revision: int = 0
    by: str = ""
    date: datetime | None = None


class UsualEncoding(StoredRecord, frozen=True, kw_only=True):
    """The encoding that a person last chose for a file of one profile."""

    name: str = ""


class Cached(StoredRecord, frozen=True, kw_only=True):
    """A model's answer to a task, as the keys of a patch."""

    answer: dict[str, str | int | float | bool | None] = {}


T = TypeVar("T", bound=StoredRecord)


class AnswerStore:
    def __init__(self, workspace: Workspace) -> None:
        self._ledger = workspace.ledger
        self._project = workspace.project.folder

    def get(self, kind: type[T], name: str = "") -> T:
        """Returns an empty record if none is stored."""
        data = self._ledger.state(self._key(kind, name)) or b"{}"
        try:
            if msgspec.json.decode(data, type=StoredRecord).format > FORMAT:
                raise AssayError("this project's recoveries were stored by a newer Assay", "upgrade Assay")
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise StorageError(f"a stored recovery is unreadable: {error}", "put back a copy of the ledger") from None

    def put(self, transaction: Transaction, value: StoredRecord, name: str = "") -> None:
        if value == type(value)():
            transaction.drop_state(self._key(type(value), name))
        else:
            transaction.set_state(self._key(type(value), name), value)

    def names(self, kind: type[StoredRecord]) -> list[str]:
        prefix = self._key(kind, "")
        return [key.removeprefix(prefix) for key in sorted(self._ledger.state_keys(prefix))]

    def every(self, kind: type[T]) -> Iterator[tuple[str, T]]:
        return ((name, self.get(kind, name)) for name in self.names(kind))

    def _key(self, kind: type[StoredRecord], name: str) -> str:
        return f"data/{_KEY_PREFIXES[kind]}/{self._project}//{name}"


_KEY_PREFIXES: dict[type[StoredRecord], str] = {
    SheetAnswers: "record",
    Aliases: "aliases",
    Queue: "queue",
    Cached: "cache",
    SavedProfile: "profile",
    UsualEncoding: "encoding",
    LastSent: "sent",
    PatchDecision: "decided",
    UndoStep: "step",
    Upload: "upload",
    UploadedBytes: "bytes",
}
