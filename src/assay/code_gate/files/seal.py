"""A seal records the frozen files at one moment. Two seals can be compared."""

import os
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from assay.code_gate.files.pack import FileType, Pack, PackedFile
from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.guard.boundary import Role
from assay.guard.shared_files import settings
from assay.project import platforms
from assay.project.tree import differing

_MAX_COMPARED = 2 << 20


class SealedFile(Struct, frozen=True, array_like=True, gc=False):
    role: Role
    fingerprint: str  # of all the contents, or of a shared file's test settings; empty if it has none
    stored: PackedFile


Seal = dict[str, SealedFile]
Stamp = tuple[int, int, int]  # differs once a file is written, even if its contents and mtime are put back


class Edit(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    EDITED = "edited"
    RELINKED = "relinked"
    REWRITTEN = "rewritten"  # during a run, and left as it had been


class Difference(Struct, frozen=True):
    path: str
    edit: Edit
    role: Role


class PackedSeal(Struct, frozen=True):
    """A seal, with the pack that holds its files' contents."""

    seal: Seal
    pack: Pack

    def read(self, path: str) -> bytes:
        """A file that is too large to compare reads as a binary one."""
        if path not in self.seal:
            return b""
        stored = self.seal[path].stored
        return self.pack.read(stored) if stored.size <= _MAX_COMPARED else b"\0"


def stamp(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_mtime_ns, status.st_ino


def stamp_of(root: Path, path: str) -> Stamp | None:
    try:
        return stamp(platforms.lstat(f"{root}/{path}"))
    except (FileNotFoundError, NotADirectoryError):
        return None


def was_written(path: Path, written: set[str]) -> bool:
    """Moving or removing a folder writes everything below it."""
    return not written.isdisjoint(map(str, (path, *path.parents)))


def take_seal(root: Path, paths: Mapping[str, Role], pack: Pack) -> tuple[Seal, dict[str, Stamp]]:
    seal = {}
    stamps = {}
    prefix = os.path.join(root, "")
    for path, role in paths.items():
        if not path.isascii() and path != path.encode(errors="replace").decode():
            raise AssayError(f"the name of {path!a} is not UTF-8", "rename it, or list it in [freeze] exclude")
        try:
            status = platforms.lstat(prefix + path)
            stored = pack.add(prefix + path, status)
        except (FileNotFoundError, NotADirectoryError):
            continue  # it went after it was listed
        fingerprint = stored.digest if stored.form is FileType.FILE else f"{stored.digest}:{stored.form}"
        if role is Role.SHARED and stored.form is not FileType.OPAQUE and (root / path).is_file():
            test_settings = settings(path, (root / path).read_bytes())
            fingerprint = digest_of(test_settings) if test_settings else ""
        seal[path] = SealedFile(role, fingerprint, stored)
        stamps[path] = stamp(status)
    return seal, stamps


def fingerprints(seal: Seal) -> dict[str, str]:
    return {path: sealed.fingerprint for path, sealed in seal.items() if sealed.fingerprint}


def differences(before: Seal, after: Seal) -> list[Difference]:
    changed = sorted(differing(fingerprints(before), fingerprints(after)))
    return [
        Difference(path, _edit(before.get(path), after.get(path)), (before.get(path) or after[path]).role)
        for path in changed
    ]


def _edit(before: SealedFile | None, after: SealedFile | None) -> Edit:
    if before is None:
        return Edit.ADDED
    if after is None:
        return Edit.REMOVED
    return Edit.RELINKED if FileType.LINK in (before.stored.form, after.stored.form) else Edit.EDITED
