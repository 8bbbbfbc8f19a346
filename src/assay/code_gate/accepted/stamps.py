"""Stamps tell which of a project's files changed since they were all accepted, without git and without reading them.

A hook loads this module, so it imports little. `tasks/record_stamps.py` takes the stamps.
"""

from __future__ import annotations

import marshal
import os
import stat
import sys
import zlib

from assay.project import platforms
from assay.project.names import CACHE_FOLDERS, is_litter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    # A stamp is empty for a missing path, and None if the path had changed too lately for its times to be trusted.
    Stamp = tuple[int, ...] | None
    # A folder's own stamp, its files' names, their stamps, and the names of its other entries.
    FolderStamps = tuple[Stamp, list[str], list[Stamp], list[str]]

_FILE = "stamps"
_FORMAT = f"1 {sys.version}"  # marshal's own format may change with the version
_COARSE_GRAIN = 2_000_000_000  # nanoseconds: the coarsest that a file system's times may be
_FINE_GRAIN = 50_000_000  # where times have finer digits, they lag by one tick of the kernel's clock
_HAS_DIR_FD = os.stat in os.supports_dir_fd


class UnknownChangeError(Exception):
    """Something changed that only a full look at the project can judge."""


class UnseenProse:
    """Says which prose no test, checker or rule is concerned with."""

    def __init__(self, paths: Iterable[str], folders: Iterable[str], whole_folders: Iterable[str], rules: list[str]):
        self.paths = list(paths)  # that tests use
        self.folders = tuple(folders)  # below which a test may notice a new file
        self.whole_folders = tuple(whole_folders)  # below which a test may notice any change
        self.rules = rules  # regular expressions for the paths that some rule applies to

    def has(self, path: str, is_new: bool) -> bool:
        import re

        from assay.code_gate.files.languages import is_prose
        from assay.guard.boundary import Boundary

        if not is_prose(path) or path.endswith((".sig", "CODEOWNERS")) or Boundary().role(path):
            return False
        if path in self.paths or path.startswith(self.whole_folders) or (is_new and path.startswith(self.folders)):
            return False
        return not any(re.match(rule, path) for rule in self.rules)


class Stamps:
    def __init__(
        self,
        root: str,
        snapshot: str,
        mark: str,
        watched: dict[str, Stamp],
        index: tuple[str, Stamp, int],
        folders: dict[str, FolderStamps],
        ignored_output: list[str],
        prose: UnseenProse | None,
    ) -> None:
        self.root = root
        self.snapshot = snapshot  # the id of the files that were stamped
        self.mark = mark  # the file that holds the trusted base back while a turn is open
        self.watched = watched  # by absolute path: git's refs, and whatever else must not change at all
        self.index = index  # git's index: its path, its stamp, and a checksum of the names in it
        self.folders = folders  # by their paths from the root, which end in a slash
        self.ignored_output = ignored_output  # logs and the like, which no snapshot has
        self.prose = prose  # None if any prose may matter
        self.are_outdated = False  # `save` has something to write

    def touched(self, moment: int) -> dict[str, os.stat_result]:
        """Returns the files that are new or may have been written, and takes their stamps as of `moment`."""
        for path, stamp in self.watched.items():
            if stamp is None or stamp_of(path, moment) != stamp:
                raise UnknownChangeError(path)
        touched = {}
        for prefix, (stamp, names, stamps, others) in self.folders.items():
            folder = f"{self.root}/{prefix}"
            status = platforms.lstat(folder[:-1])
            if stamp != (status.st_ctime_ns, status.st_mtime_ns, status.st_ino):
                new = _new_files(folder, status, names, others)
                names.extend(new)
                stamps.extend([None] * len(new))
                self.folders[prefix] = (trusted_stamp(status, moment), names, stamps, others)
                self.are_outdated = True
            statuses = _statuses(folder, names)
            now = [(status.st_ctime_ns, status.st_mtime_ns, status.st_ino) for status in statuses]
            for position in range(len(now)) if now != stamps else ():
                if now[position] != stamps[position]:
                    touched[prefix + names[position]] = statuses[position]
                    stamps[position] = trusted_stamp(statuses[position], moment)
                    self.are_outdated = True
        return touched

    def save(self, folder: str) -> None:
        """A lost or torn file only costs time, so it is not flushed to the disk."""
        unseen = self.prose
        prose = (unseen.paths, unseen.folders, unseen.whole_folders, unseen.rules) if unseen else None
        fields = (self.root, self.snapshot, self.mark, self.watched, self.index, self.folders, self.ignored_output)
        body = marshal.dumps((*fields, prose))
        with open(os.path.join(folder, _FILE), "wb") as file:
            file.write(_checksum(body) + body)


def load_stamps(folder: str) -> Stamps | None:
    """Returns None if they are missing, damaged, or were written by another version."""
    try:
        with open(os.path.join(folder, _FILE), "rb") as file:
            checksum, body = file.read(8), file.read()
    except OSError:
        return None
    if checksum != _checksum(body):
        return None
    fields: Any = marshal.loads(body)
    root, snapshot, mark, watched, index, folders, ignored_output, prose = fields
    return Stamps(root, snapshot, mark, watched, index, folders, ignored_output, prose and UnseenProse(*prose))


def trusted_stamp(status: os.stat_result, moment: int) -> Stamp:
    """Returns None unless any write after `moment` must change the stamp. Unlike an mtime, a ctime cannot be set."""
    grain = _FINE_GRAIN if status.st_ctime_ns % 10_000_000 else _COARSE_GRAIN
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_ino) if status.st_ctime_ns < moment - grain else None


def stamp_of(path: str, moment: int) -> Stamp:
    try:
        return trusted_stamp(platforms.lstat(path), moment)
    except (FileNotFoundError, NotADirectoryError):
        return ()


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body, zlib.crc32(_FORMAT.encode()))


def _new_files(folder: str, status: os.stat_result, names: list[str], others: list[str]) -> list[str]:
    """Raises unless new files are all that the folder has gained or lost."""
    known = {*names, *others}
    with os.scandir(folder) as listing:
        entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
    new = [name for name in entries.keys() - known if name == ".git" or not _is_left_out(name, entries[name])]
    if not stat.S_ISDIR(status.st_mode) or known - entries.keys() or ".git" in new or any(map(entries.get, new)):
        raise UnknownChangeError(folder)
    return new


def _is_left_out(name: str, is_folder: bool) -> bool:
    return name in CACHE_FOLDERS if is_folder else is_litter(name)


def _statuses(folder: str, names: list[str]) -> list[os.stat_result]:
    lstat = platforms.lstat
    if not (_HAS_DIR_FD and names):
        return [lstat(folder + name) for name in names]
    descriptor = os.open(folder, os.O_RDONLY)  # the kernel then need not walk the whole path for each file
    try:
        return [lstat(name, dir_fd=descriptor) for name in names]
    finally:
        os.close(descriptor)
