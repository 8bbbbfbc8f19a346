"""A marker holds all that a hook needs to know of an open task, in one file beside its seal.

The ledger is the truth, and a marker is made again from it whenever it is lost or damaged.
Its lines are a checksum of the rest; a header in JSON; the sealed paths, between NULs, and then the start of
each one's digest.
"""

from __future__ import annotations

import os
import zlib

from assay.guard import quick_json
from assay.guard.boundary import Boundary, Role
from assay.project.names import is_left_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

MARKER_FORMAT = 1
MARKER = "marker"
_DIGEST_LENGTH = 12


class Marker:
    def __init__(self, state: str, root: str, header: Mapping[str, Any], sealed: bytes | None) -> None:
        """With no `sealed` list, every file that the boundary names counts as sealed."""
        self.state = state
        self.root = root
        self.task: str = header["task"]
        self.place: str = header.get("place", "")
        self.phase: str = header.get("phase", "unknown")
        self.is_frozen: bool = header.get("frozen", True)
        self.gate_files: list[str] = header.get("gate_files", ["assay.toml"])
        self._scratch: list[str] = header.get("scratch", [])
        self._boundary = Boundary(*header.get("boundary", ()))
        self._sealed = sealed

    def name_of(self, path: str) -> str | None:
        """Returns an absolute path's name in the project: empty for the root and above it, None outside it."""
        if is_within(self.root, path):
            return ""
        return path[len(self.root) :].lstrip(os.sep).replace(os.sep, "/") if is_within(path, self.root) else None

    def role(self, name: str) -> Role | None:
        role = self._boundary.role(name)
        if self._sealed and b"\0%s\0" % _encoded(name) in self._sealed:
            return role or Role.TEST
        return None if role is None or name in self._scratch or is_left_out(self.root, name) else role

    def sealed_below(self, name: str) -> list[str]:
        """Returns the sealed files that removing this path would remove."""
        if self._sealed is None:
            path = os.path.join(self.root, name)
            below = (os.path.join(folder, file) for folder, _, files in os.walk(path) for file in files)
            return [candidate for candidate in map(self.name_of, (path, *below)) if candidate and self.role(candidate)]
        if b"\0" + _encoded(name) not in self._sealed:
            return []
        names = self._sealed.decode(errors="surrogatepass").split("\0")[1:-1]
        prefix = f"{name}/" if name else ""
        return [sealed for sealed in names if sealed == name or sealed.startswith(prefix)]

    def is_as_sealed(self, name: str, contents: bytes) -> bool:
        from hashlib import sha256

        *names, digests = (self._sealed or b"").split(b"\0")[1:] or [b""]
        if _encoded(name) not in names:
            return False
        digest = sha256(contents).hexdigest()[:_DIGEST_LENGTH].encode()
        return digests.startswith(digest, names.index(_encoded(name)) * _DIGEST_LENGTH)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def marker_bytes(header: Mapping[str, object], sealed: Mapping[str, str]) -> bytes:
    digests = "".join(digest[:_DIGEST_LENGTH] for digest in sealed.values())
    body = b"%s\n%s" % (
        quick_json.dumps({"format": MARKER_FORMAT, **header}).encode(),
        _encoded("\0".join(["", *sealed, digests])),
    )
    return b"%08x\n%s" % (zlib.crc32(body), body)


def read_marker(seal_folder: str) -> tuple[dict[str, Any], bytes] | None:
    """Returns the header and the sealed paths, or None if the marker is missing or damaged."""
    try:
        with open(os.path.join(seal_folder, MARKER), "rb") as file:
            checksum, _, body = file.read().partition(b"\n")
    except OSError:
        return None
    if checksum != b"%08x" % zlib.crc32(body) or not body:
        return None
    line, _, sealed = body.partition(b"\n")
    header = quick_json.loads(line.decode())
    return (header, sealed) if header["format"] == MARKER_FORMAT else None


def _encoded(name: str) -> bytes:
    return name.encode(errors="surrogatepass")
