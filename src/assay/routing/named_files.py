"""Finds the files that a task names, and decides whether each may be shown to an agent."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from assay.core.errors import AssayError
from assay.ledger.blobs import redact
from assay.project.root import Project

MAX_PATHS = 200
MAX_FILE = 1 << 20
_MAX_NAME = 1000
_CHINESE_MARKS = "\u3000-\u303f\uff00-\uffef\u2018-\u201d"
# A name may hold Chinese characters, or run into the Chinese words around it, so both readings are tried.
_NAMES = (re.compile(rf"[^\s\"'`()\[\]<>,;:!?{_CHINESE_MARKS}]+"), re.compile(r"[\w./@+-]+", re.ASCII))
_FILE_LIKE = re.compile(r"[\w/]\.[A-Za-z]\w{0,9}$|^\.\w")
_SECRET_FOLDERS = {".git", ".assay", ".ssh", ".aws", ".gnupg", ".kube", ".docker", ".secrets"}
_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", "*credentials"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.ppk"),
    *("*.tfstate", "*.tfvars", "*credentials.json", "secret*.json", "secret*.y*ml", "secret*.toml", "secret*.txt"),
)


class ExcludedFileError(Exception):
    """Its message says why a file stays out of a pack."""


def given_paths(root: Path, start: Path, names: Sequence[str]) -> list[str]:
    """Returns the paths relative to the root, with a slash after a folder. They need not exist yet."""
    if len(names) > MAX_PATHS:
        raise AssayError(f"{len(names):,} paths are more than the {MAX_PATHS} that a task may name", "split the task")
    paths = []
    for name in names:
        if not name or "\0" in name or len(name) > _MAX_NAME:
            raise AssayError(f"{name[:60]!r} cannot be a path", "name a file of the project")
        if (path := _resolve(root, start, name)) is None:
            raise AssayError(f"{name} is outside the project, or a link that leads out of it", f"name a file in {root}")
        paths.append(path)
    return list(dict.fromkeys(paths))


def mentioned_paths(project: Project, start: Path, task: str) -> tuple[list[str], dict[str, str]]:
    """Returns the files that the task's text names, and the reason for each name that leads to none."""
    words = dict.fromkeys(word.rstrip(".") for pattern in _NAMES for word in pattern.findall(task.replace("\0", " ")))
    names = [word for word in words if _FILE_LIKE.search(word) or word.endswith(("file", "README"))][:MAX_PATHS]
    paths = []
    missed = {}
    files = None
    for name in names:
        path = _resolve(project.root, start, name)
        if path is None:
            missed[name] = "outside the project"
        elif os.path.lexists(project.root / path):
            paths.append(path)
        elif "." in name:
            files = project.survey().files if files is None else files
            ending = f"/{name}"
            candidates = [file for file in files if file.endswith(ending)]
            if len(candidates) == 1:
                paths += candidates
            elif candidates or ("/" in name and name.isascii()):
                missed[name] = (
                    f"{len(candidates):,} files have that name: choose with --path" if candidates else "no such file"
                )
    return paths, missed


def read_for_pack(project: Project, path: str) -> str:
    """Returns the file's text with its secrets redacted."""
    file = Path(os.path.realpath(project.root / path))
    if not file.is_relative_to(project.root):
        raise ExcludedFileError("outside the project")
    if file.is_relative_to(project.state) or _is_secret(Path(path)) or _is_secret(file.relative_to(project.root)):
        raise ExcludedFileError("may hold secrets")
    try:
        if not file.is_file():
            raise ExcludedFileError("a folder: name the files in it" if file.is_dir() else "no such file")
        with file.open("rb") as stream:
            contents = stream.read(MAX_FILE + 1)
        if b"\0" in contents:
            raise ExcludedFileError("binary")
        if len(contents) > MAX_FILE:
            raise ExcludedFileError(f"larger than {MAX_FILE >> 20} MiB")
        return redact(contents.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ExcludedFileError("binary, or not UTF-8") from None
    except OSError as error:
        raise ExcludedFileError(f"unreadable: {error.strerror}") from None


def _resolve(root: Path, start: Path, name: str) -> str | None:
    """Resolves a name from `start`, or else from the root. Returns None if it leads outside the project."""
    name = os.path.expanduser("~") + name[1:] if name.startswith("~/") else name
    file = next((base / name for base in (start, root) if os.path.lexists(base / name)), start / name)
    real = Path(os.path.realpath(file))
    if not real.is_relative_to(root):
        return None
    # A link keeps its own name, which may be the only sign that it holds secrets.
    link = Path(os.path.realpath(file.parent), file.name)
    shown = link if os.path.islink(link) and link.is_relative_to(root) else real
    return shown.relative_to(root).as_posix() + ("/" if os.path.isdir(real) else "")


def _is_secret(path: Path) -> bool:
    in_folder = any(part.lower() in _SECRET_FOLDERS for part in path.parts)
    return in_folder or any(fnmatch(path.name.lower(), pattern) for pattern in _SECRET_FILES)
