"""Writes a file whole or not at all, keeps Assay's own files private, and checks file names."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from assay.core.errors import AssayError

_LONGEST_PATH = 3000
_LONGEST_NAME = 255  # bytes


def check_writable(file: Path) -> None:
    if file.exists() and not file.is_file():  # replacing it would do away with a device or a pipe
        raise AssayError(f"{file} is not a plain file", "choose another name")
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise AssayError(f"cannot write {file}: {folder} is not a folder that takes new files", "choose another place")


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yields the path of a draft to write, which replaces the file when the block ends."""
    draft = file.parent / f".{os.getpid()}.draft{file.suffix}"
    try:
        check_writable(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists():
            draft.touch(0o600)  # until it gets the file's own mode
        yield draft
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    except OSError as error:
        raise AssayError(f"cannot write {file}: {error.strerror}", "choose another place") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def put(file: Path, contents: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(contents)


def sha256_of(file: Path | str) -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def private_folder(folder: Path) -> None:
    """Makes the folder if it is missing. Whatever the modes of the files inside, only the owner can reach them."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(folder)


def make_private(path: Path) -> None:
    """Does nothing to a path that is missing, is not ours, or is shared by everyone as /tmp is."""
    with contextlib.suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & 0o077 and not mode & stat.S_ISVTX:
            path.chmod(mode & ~0o077)


def relative_name(root: Path, name: str) -> str:
    """Returns a file's path from the root, and refuses one outside the project. The file need not exist."""
    written = name.replace("\\", "/").encode(errors="replace")
    if b"\0" in written or len(written) > _LONGEST_PATH or max(map(len, written.split(b"/"))) > _LONGEST_NAME:
        raise AssayError(f"{name[:100]!r} cannot be a file's name: it is too long, or has a NUL", "check the name")
    path = Path(os.path.realpath(root / name.replace("\\", "/")))
    if not path.is_relative_to(root) or not {".git", ".assay"}.isdisjoint(path.relative_to(root).parts):
        raise AssayError(f"{name[:200]} is outside the project", f"only files below {root} are evidence")
    return path.relative_to(root).as_posix()
