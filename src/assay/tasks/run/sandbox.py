"""bubblewrap makes the frozen paths read-only for an agent, in the kernel."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct

import assay
from assay.code_gate.files.pack import FileType
from assay.code_gate.trusted.terms import Terms
from assay.guard.boundary import HOOK_FILES, HOOK_FOLDERS, HOOK_SETTINGS, Role
from assay.guard.marker import MARKER
from assay.guard.state_folders import RUN_LOCK
from assay.project import platforms
from assay.project.names import SPOOL
from assay.project.root import Project
from assay.project.tree import Tree
from assay.tasks.task_store import folder_of

MAX_MOUNTS = 500  # each takes longer than the one before

_BASE = ("--dev-bind", "/", "/", "--cap-drop", "ALL", "--die-with-parent")
# With its own process ids the agent cannot see Assay, and nothing of it outlives its round. Some containers forbid it.
_APART = ("--unshare-pid", "--proc", "/proc")
# Codex starts a sandbox of its own, which root cannot do with no capabilities. Its files stay its own under this name.
_AS_NOBODY = ("--unshare-user", "--uid", "65534", "--gid", "65534")


class Sandbox(Struct, frozen=True):
    launcher: tuple[str, ...] = ()
    problem: str = ""  # why there is none


def find_sandbox(agent: Sequence[str] = ()) -> Sandbox:
    if (program := shutil.which("bwrap")) is None:
        return Sandbox(problem="bubblewrap (bwrap) is not installed")
    nests = platforms.is_root() and any(Path(word).stem == "codex" for word in agent)
    base = (program, *_BASE, *(_AS_NOBODY if nests else ()))
    for launcher in ((*base, *_APART), base):
        tried = subprocess.run([*launcher, "--", "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False)
        if tried.returncode == 0:
            return Sandbox(launcher)
    return Sandbox(problem=f"bubblewrap does not work here ({tried.stderr.strip() or tried.returncode})")


def mounts(project: Project, task_id: str, terms: Terms, is_frozen: bool) -> tuple[list[str], int]:
    """Returns bubblewrap's options, and how many frozen paths were too many to mount."""
    root = project.root
    state = project.state
    gate = ("assay.toml", *terms.boundary_rules.signers, *HOOK_FILES, *HOOK_FOLDERS, *HOOK_SETTINGS)
    names = [name.rstrip("/") for name in gate if ".local." not in name]
    names += _frozen(project.survey(), terms) if is_frozen else ()
    paths = [root / name for name in dict.fromkeys(names) if (root / name).exists() and not (root / name).is_symlink()]
    chosen: dict[Path, str] = {}
    for path in (state, *paths):
        if len(chosen) < MAX_MOUNTS:
            # A folder that is no mount point could be renamed, and another put in its place.
            chosen |= {parent: "--bind" for parent in path.parents if parent.is_relative_to(project.worktree)}
            chosen[path] = "--ro-bind"
    del chosen[state]
    if not (package := Path(assay.__file__).resolve().parent).is_relative_to(root) or "site-packages" in package.parts:
        chosen[package] = "--ro-bind"
    options = [word for path in sorted(chosen) for word in (chosen[path], str(path), str(path))]
    # Of the state, the agent's hooks get what they read and where they write.
    (state / SPOOL).mkdir(exist_ok=True)
    options += ["--tmpfs", str(state), "--bind", *[str(state / SPOOL)] * 2]
    options += [
        word for name in (MARKER, RUN_LOCK) for word in ("--ro-bind", *[str(folder_of(state, task_id) / name)] * 2)
    ]
    options += ["--remount-ro", str(state)]
    options += ["--tmpfs", terms.held_out.folder] if terms.held_out and os.path.isdir(terms.held_out.folder) else []
    return options, sum(path not in chosen for path in paths)


def _frozen(tree: Tree, terms: Terms) -> Iterator[str]:
    """Yields whole folders in which nothing may be written, and then the files that are left."""
    boundary = terms.boundary_rules.boundary()
    files = {
        path
        for path, sealed in terms.seal.items()
        if sealed.role is not Role.SHARED and sealed.stored.form is FileType.FILE and path not in terms.scratch
    }
    writable = {path for path in tree.files if path not in terms.seal} | terms.scratch
    writable |= {f"{folder}…" for folder in tree.folders if boundary.role(f"{folder}…") is None}
    mixed = {folder.as_posix() for path in writable for folder in PurePosixPath(path).parents}
    covers = set()
    for path in files:
        folders = [folder.as_posix() for folder in PurePosixPath(path).parents if folder.as_posix() not in mixed]
        covers.add(folders[-1] if folders else path)
    yield from sorted(covers, key=lambda path: (path in files, path.count("/"), path))
