"""Puts frozen files back, and keeps a copy of whatever was in their place."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from assay.code_gate.files.pack import FileType, Pack
from assay.code_gate.files.seal import Difference, PackedSeal, Seal
from assay.core.errors import StorageError
from assay.guard.boundary import Role
from assay.guard.shared_files import with_settings_of
from assay.project import platforms


def backup_folder(state: Path) -> Path:
    """Names a new folder for replaced files. It is made only if something is put there."""
    return state / "kept" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"


def put_back(root: Path, changes: Sequence[Difference], sealed: PackedSeal, backups: Path) -> None:
    """Everything that needs room on the disk is written first. Only renames and removals touch the project's files."""
    seal = sealed.seal
    changes = [
        change for change in changes if change.path not in seal or seal[change.path].stored.form is not FileType.OPAQUE
    ]
    if not changes:
        return
    obstacles = sorted({obstacle for change in changes if (obstacle := _obstacle(root, change.path))})
    try:
        # A rename cannot cross file systems, so drafts are in the project. A survey skips a name that ends in "~".
        with tempfile.TemporaryDirectory(prefix=".assay-", dir=root) as folder:
            drafts = {change.path: Path(folder, f"{number}~") for number, change in enumerate(changes)}
            for change in changes:
                _write_draft(drafts[change.path], root, change, seal, sealed.pack)
            for obstacle in obstacles:
                _back_up(root / obstacle, backups / obstacle)
            _swap(root, obstacles, {path: draft for path, draft in drafts.items() if os.path.lexists(draft)})
    except OSError as error:
        raise StorageError(
            f"the frozen files could not be put back: {error.strerror or error}",
            "nothing was lost; free some space or correct the permissions, and run assay restore",
        ) from None


def _obstacle(root: Path, path: str) -> str | None:
    """Returns what is at the path now, or a link or file that stands where one of its folders should."""
    for folder in reversed(Path(path).parents[:-1]):
        if (root / folder).is_symlink() or (root / folder).is_file():
            return folder.as_posix()
    return path if os.path.lexists(root / path) else None


def _write_draft(draft: Path, root: Path, change: Difference, seal: Seal, pack: Pack) -> None:
    """Writes nothing if the file is to be removed."""
    stored = seal[change.path].stored if change.path in seal else None
    contents = pack.read(stored) if stored else b""
    if stored and stored.form is FileType.LINK:
        platforms.link(draft, os.fsdecode(contents))
        return
    current = root / change.path
    mode = stored.mode if stored else 0o644
    if change.role is Role.SHARED and current.is_file() and not current.is_symlink():
        contents = with_settings_of(change.path, current.read_bytes(), contents)
        mode = current.stat().st_mode
    if stored or contents.strip() not in (b"", b"{}"):
        with draft.open("wb") as file:
            file.write(contents)
            file.flush()
            platforms.sync_file(file.fileno())
        draft.chmod(mode)


def _back_up(original: Path, copy: Path) -> None:
    if os.path.lexists(copy):  # it was kept with its folder
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    if original.is_dir() and not original.is_symlink():
        shutil.copytree(original, copy, symlinks=True)
    elif original.is_file() or original.is_symlink():
        shutil.copy2(original, copy, follow_symlinks=False)


def _swap(root: Path, obstacles: Sequence[str], drafts: dict[str, Path]) -> None:
    for path in obstacles:
        if (root / path).is_dir() and not (root / path).is_symlink():
            shutil.rmtree(root / path)
        elif path not in drafts:
            (root / path).unlink(missing_ok=True)
    for path, draft in drafts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(root / path)
