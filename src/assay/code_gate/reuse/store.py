"""A cache in the state folder. An entry that is damaged, missing or from another build of Assay reads as absent."""

import contextlib
import os
import zlib
from hashlib import sha256
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from assay.core.digest import digest_of
from assay.project.ci import is_ci
from assay.project.files import private_folder
from assay.project.root import Project

T = TypeVar("T")

FOLDER = "cache"
MAX_SIZE = 128 << 20
_CHECKSUM = 32  # bytes


class Store:
    """A store with no folder keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    @classmethod
    def of(cls, project: Project, *, is_a_stop: bool = False) -> Self:
        """An agent can write to the state folder, so CI trusts none of it. A stop rests on that folder anyway."""
        return cls(project.state / FOLDER if is_a_stop or not is_ci() else None)

    @property
    def is_on(self) -> bool:
        return self._folder is not None

    def get(self, key: object, kind: type[T]) -> T | None:
        if self._folder is None:
            return None
        file = self._folder / _name(key)
        try:
            stored = memoryview(file.read_bytes())
            if stored[:_CHECKSUM] != _checksum(file, stored[_CHECKSUM:]):
                return None
            os.utime(file)  # the least recently used go first
            return msgspec.msgpack.decode(zlib.decompress(stored[_CHECKSUM:]), type=kind)
        except (OSError, zlib.error, ValueError):
            return None

    def put(self, key: object, value: object) -> None:
        if self._folder is None:
            return
        file = self._folder / _name(key)
        draft = file.with_suffix(f".{os.urandom(4).hex()}")
        with contextlib.suppress(OSError, UnicodeEncodeError):  # a full disk; a file name that is not text
            body = zlib.compress(msgspec.msgpack.encode(value), 1)
            private_folder(self._folder)
            draft.write_bytes(_checksum(file, body) + body)
            draft.replace(file)
            _trim(self._folder)

    def drop(self, key: object) -> None:
        if self._folder is not None:
            with contextlib.suppress(OSError):
                (self._folder / _name(key)).unlink()


def _name(key: object) -> str:
    build = os.stat(__file__)
    return digest_of((build.st_mtime_ns, build.st_ino, key))


def _checksum(file: Path, body: bytes | memoryview) -> bytes:
    """It covers the name too, so that one entry cannot pass for another."""
    hasher = sha256(file.name.encode())
    hasher.update(body)
    return hasher.digest()


def _trim(folder: Path) -> None:
    entries = sorted((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in os.scandir(folder))
    excess = sum(size for _, size, _ in entries) - MAX_SIZE
    for _, size, path in entries:
        if excess <= 0:
            return
        os.unlink(path)
        excess -= size
