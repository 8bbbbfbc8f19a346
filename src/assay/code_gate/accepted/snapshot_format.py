"""How a snapshot is stored. A hook can change a few of its entries without decoding the rest, and imports little."""

from __future__ import annotations

import json
import os
import zlib

FOLDER = "snapshots"
# An entry is one of these kinds and an object id, as in "file 9f2c…".
FILE = "file"
PROGRAM = "program"
LINK = "link"
UNKEPT = "unkept"  # data that git ignores, or that is huge: only its id is known
MAX_IGNORED = 1 << 20  # bytes; a larger ignored file has no entry
OUTPUT = (".log", ".pid", ".lock", ".tmp", ".pyc", ".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal")

_BETWEEN_ROWS = b'", "'
_IN_A_ROW = b'": "'


def text_of(files: dict[str, str]) -> bytes:
    return json.dumps(files, sort_keys=True).encode()


def id_of(text: bytes) -> str:
    """Returns the `short_id` of the text as a string. Stored histories name their snapshots by it."""
    from hashlib import sha256

    return sha256(b'"%s"' % text.replace(b"\\", b"\\\\").replace(b'"', b'\\"')).hexdigest()[:16]


def read(folder: str, name: str) -> bytes | None:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return zlib.decompress(file.read())
    except (FileNotFoundError, zlib.error):
        return None


def write(folder: str, name: str, contents: bytes, *, compress: bool = True) -> None:
    draft = os.path.join(folder, f"{name}.{os.getpid()}")
    with open(draft, "wb") as file:
        file.write(zlib.compress(contents, 1 if compress else 0))
    os.replace(draft, os.path.join(folder, name))


class SnapshotText:
    """A stored snapshot, as rows in the order of their paths. Raises a ValueError if it cannot be read that way."""

    def __init__(self, folder: str, name: str) -> None:
        self._folder = folder
        text = read(folder, name) or b""
        if not text.startswith(b'{"') or b'\\"' in text or id_of(text) != name:
            raise ValueError(f"the snapshot {name} cannot be edited as text")
        self._rows = text[2:-2].split(_BETWEEN_ROWS)
        self.id_length = len(self._rows[0].rpartition(b" ")[2])

    def entry(self, path: str) -> str | None:
        position = self._position(path)
        is_there = position < len(self._rows) and _path_of(self._rows[position]) == path
        return self._rows[position].partition(_IN_A_ROW)[2].decode() if is_there else None

    def set_entry(self, path: str, entry: str) -> None:
        if '"' in path or path.endswith("\\"):
            raise ValueError(f"{path} cannot be a row")
        position = self._position(path)
        end = position + 1 if self.entry(path) else position
        self._rows[position:end] = [text_of({path: entry})[2:-2]]

    def save(self) -> str:
        text = b'{"%s"}' % _BETWEEN_ROWS.join(self._rows)
        write(self._folder, name := id_of(text), text, compress=False)
        return name

    def _position(self, path: str) -> int:
        from bisect import bisect_left

        return bisect_left(self._rows, path, key=_path_of)


def _path_of(row: bytes) -> str:
    path: str = json.loads(b'"%s"' % row.partition(_IN_A_ROW)[0])
    return path
