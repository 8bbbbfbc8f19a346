"""What a submitter and a worker tell each other. It is JSON, and never holds a key."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from assay.core.decision import Policy
from assay.core.errors import AssayError
from assay.data_gate.inputs import ReadOptions
from assay.data_gate.sheet import PatchOutcome
from assay.server.workers.profiles import PackedProfile

FORMAT = 1


class VersionedMessage(Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class JobSettings(VersionedMessage, frozen=True, kw_only=True):
    """What the sheets of one run have in common."""

    project: str
    folder: str
    worktree: str
    actor: str
    policy: Policy
    profiles: tuple[PackedProfile, ...]
    read_options: ReadOptions = msgspec.field(name="manner")
    is_folder: bool
    model: str | None
    base_url: str | None
    timeout: float | None
    budget: int | None  # as it was given


class JobFailure(Struct, frozen=True):
    message: str
    remedy: str
    exit_code: int
    is_sheet_fault: bool = msgspec.field(
        name="is_the_sheets"
    )  # or else the worker's, which says nothing about the sheet

    @property
    def error(self) -> AssayError:
        error = AssayError(self.message, self.remedy)
        error.exit_code = self.exit_code
        return error


class JobOutcome(VersionedMessage, frozen=True, kw_only=True):
    """The outcome of one file's job."""

    decision: str = ""
    hashes: dict[str, str] = {}  # of the observations, by the name of each tab's sheet
    taken_by_sheet: dict[str, PatchOutcome] = {}
    problems: tuple[str, ...] = ()
    failure: JobFailure | None = None


def failed_outcome(error: AssayError, *, is_sheet_fault: bool) -> JobOutcome:
    return JobOutcome(failure=JobFailure(error.message, error.remedy, error.exit_code, is_sheet_fault))


T = TypeVar("T", bound=VersionedMessage)


def decode(data: bytes, kind: type[T]) -> T:
    remedy = "run the same version of Assay on every machine"
    try:
        if msgspec.json.decode(data, type=VersionedMessage).format > FORMAT:
            raise AssayError("the job was written by a newer Assay", remedy)
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise AssayError(f"the job is unreadable: {error}", remedy) from None
