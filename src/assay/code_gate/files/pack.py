"""A pack holds many files end to end in one, which is far quicker to write than as many copies."""

import os
import stat
from collections.abc import Callable
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Self

from msgspec import Struct

from assay.core.errors import StorageError
from assay.project import platforms

_CHUNK = 1 << 20
_BINARY = getattr(os, "O_BINARY", 0)


class FileType(StrEnum):
    FILE = "file"
    LINK = "link"  # its contents are where it points
    OPAQUE = "opaque"  # a pipe, a socket, or a file that may not be read


class PackedFile(Struct, frozen=True, array_like=True, gc=False):
    form: FileType
    digest: str
    mode: int
    offset: int
    size: int


class Pack:
    """A pack with no path stores nothing, and only computes digests."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | _BINARY, 0o600), "r+b", _CHUNK) if path else None
        self._end = self._file.seek(0, os.SEEK_END) if self._file else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def add(self, path: str, status: os.stat_result) -> PackedFile:
        start = self._end
        hasher = sha256()
        form = FileType.FILE
        try:
            if stat.S_ISREG(status.st_mode):
                self._copy(path, status.st_size, hasher.update)
            elif stat.S_ISLNK(status.st_mode):
                form = FileType.LINK
                self._append(os.fsencode(os.readlink(path)), hasher.update)
            else:
                form = FileType.OPAQUE  # reading a pipe would never end
        except PermissionError:
            form = FileType.OPAQUE
        return PackedFile(form, hasher.hexdigest(), stat.S_IMODE(status.st_mode), start, self._end - start)

    def sync(self) -> None:
        if self._file:
            self._file.flush()
            platforms.sync_file(self._file.fileno())

    def read(self, stored: PackedFile) -> bytes:
        contents = self.contents(stored)
        if not contents and sha256(contents).hexdigest() != stored.digest:
            raise StorageError(f"the sealed contents in {self._path} are damaged", "assay unfreeze, then freeze")
        return contents

    def contents(self, stored: PackedFile) -> bytes:
        """Returns no bytes if the pack does not hold them, as when only a digest was taken."""
        if not self._file or stored.offset + stored.size > self._end:
            return b""
        self._file.seek(stored.offset)
        contents = self._file.read(stored.size)
        self._file.seek(self._end)
        return contents if sha256(contents).hexdigest() == stored.digest else b""

    def _copy(self, path: str, size: int, digest: Callable[[bytes], None]) -> None:
        # With many small files, a file object would cost more than reading them.
        descriptor = os.open(path, os.O_RDONLY | _BINARY)
        try:
            while size > 0 and (chunk := os.read(descriptor, min(size, _CHUNK))):
                self._append(chunk, digest)
                size -= len(chunk)
        finally:
            os.close(descriptor)

    def _append(self, chunk: bytes, digest: Callable[[bytes], None]) -> None:
        digest(chunk)
        self._end += self._file.write(chunk) if self._file else len(chunk)
