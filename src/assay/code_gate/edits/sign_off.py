"""A sign-off is a maintainer's signed approval of one diff of the tests. It is a file in the change."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from assay.code_gate.files.diffs import changed_settings
from assay.code_gate.files.pack import FileType
from assay.code_gate.files.seal import Difference, PackedSeal, differences
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.guard.boundary import Boundary, Role
from assay.judge.approvals import Approval, listed_signer

FOLDER = "assay-approvals"
FORMAT = 1
_MAX_FILE = 1 << 16
_MAX_LINES = 20_000  # an approval binds the whole contents of a longer file


class TestDiff(Struct, frozen=True):
    key: str
    changes: list[Difference]

    @property
    def file(self) -> str:
        return f"{FOLDER}/{self.key}.sig"


class _ApprovalFile(Struct, frozen=True):
    format: int
    files: list[str]  # for whoever reads it; the key binds them
    approval: Approval


def test_diff(base: PackedSeal, head: PackedSeal, boundary: Boundary, visible: Collection[str] | None) -> TestDiff:
    """Covers the files that git would carry to another clone, within the boundary that is known without a run."""
    every = differences(base.seal, head.seal)
    changes = [
        change
        for change in every
        if boundary.role(change.path) and (visible is None or change.path in visible or change.path in base.seal)
    ]
    parts = [(change.path, change.edit, list(_substance(change, base, head))) for change in changes]
    return TestDiff(digest_of(("test diff", FORMAT, parts)), changes)


def as_file(diff: TestDiff, approval: Approval) -> bytes:
    record = _ApprovalFile(FORMAT, [change.path for change in diff.changes], approval)
    return msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def approval_in(root: Path, diff: TestDiff, policy: Policy) -> tuple[Approval | None, str]:
    """Returns the approval that counts, or else why the one that is there does not."""
    file = root / diff.file
    if not file.is_file():
        return None, "no file there approves the tests as they are now" if any((root / FOLDER).glob("*.sig")) else ""
    try:
        with file.open("rb") as stream:
            record = msgspec.json.decode(stream.read(_MAX_FILE), type=_ApprovalFile)
    except (OSError, ValueError, RecursionError):
        return None, "it is not an approval"
    approval = record.approval
    if record.format > FORMAT:
        return None, "it was made by a newer Assay"
    if (approval.case_key, approval.answer) != (diff.key, "approve") or not (signer := listed_signer(approval, policy)):
        return None, "no key that the base lists has signed it"
    if approval.expires.tzinfo is None or approval.expires <= datetime.now(UTC):
        return None, "it has expired"
    return msgspec.structs.replace(approval, signer=signer), ""


def _substance(change: Difference, base: PackedSeal, head: PackedSeal) -> Iterator[object]:
    """Describes the edits without line numbers, which a rebase moves, but with the lines that they stand under."""
    sealed = [side.seal.get(change.path) for side in (base, head)]
    before, after = (side.read(change.path) for side in (base, head))
    old, new = (side.decode("latin-1").replace("\r\n", "\n").split("\n") for side in (before, after))
    is_text = b"\0" not in before + after and all(
        entry is None or entry.stored.form is FileType.FILE for entry in sealed
    )
    if not is_text or len(old) + len(new) > _MAX_LINES:
        yield [entry and entry.fingerprint for entry in sealed]
    elif change.role is Role.SHARED:
        yield changed_settings(change.path, before, after)
    else:
        for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal":
                yield list(_above(new, first, old[start:end] + new[first:last])), old[start:end], new[first:last]


def _above(rows: Sequence[str], at: int, edited: Sequence[str]) -> Iterator[str]:
    """Yields the lines that hold the edit. A decorator or an attribute also bears on the line below it."""
    filled = [row for row in edited if row.strip()]
    depth = min(map(_indent, filled), default=0)
    yield from filter(str.strip, rows[at - 1 : at] if depth and at else ())
    for row in (rows[number] for number in range(at - 1, -1, -1)) if depth else ():
        if row.strip() and _indent(row) < depth:
            depth = _indent(row)
            yield row
            if not depth:
                break
    if filled and filled[-1].lstrip().startswith(("@", "#[", "//go:")):
        yield next((row for row in rows[at:] if row.strip() and row not in edited), "")


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())
