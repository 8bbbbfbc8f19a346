"""A snapshot records a project's files at one moment, as the base of a later check. Nothing is written to git.

It names each file by the id that git would give it. Contents that no checked-out commit holds are copied into
the store, which is in the state folder.
"""

import contextlib
import json
import os
import stat
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from assay.code_gate.accepted import snapshot_format
from assay.code_gate.accepted.snapshot_format import FILE, LINK, MAX_IGNORED, OUTPUT, PROGRAM, UNKEPT
from assay.code_gate.accepted.stamps import trusted_stamp
from assay.code_gate.files import copies
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.files.languages import ANY_CODE, MAX_SOURCE
from assay.core.errors import NoResultError
from assay.guard.boundary import HOOK_SETTINGS, Boundary, Role
from assay.guard.shared_files import settings, with_settings_of
from assay.project import git, platforms
from assay.project.names import CACHE_FOLDERS, is_litter
from assay.project.root import Project
from assay.project.tree import Tree, differing

Files = dict[str, str]  # for each path, its kind and its object id, as in "file 9f2c…"

_KINDS_BY_MODE = {"100755": PROGRAM, "120000": LINK}
_CHUNK = 1 << 20


class Survey(Struct, frozen=True):
    """A snapshot, with what was seen while it was taken."""

    files: Files
    tree: Tree
    stamps: dict[str, tuple[int, ...]]  # of the files that had not just been written


class LostBaseError(NoResultError):
    def __init__(self, why: str) -> None:
        super().__init__(f"Assay cannot tell what changed: {why}", "a person reviews the change, and approves it")


class SnapshotStore:
    def __init__(self, project: Project, folder: Path) -> None:
        self._project = project
        self._root = project.root
        self._folder = folder
        self._loaded: dict[str, Files] = {}  # the snapshots that are known to be whole

    def take(self) -> Survey:
        tree = self._project.survey()
        visible = git.visible_files(self._root)
        self._folder.mkdir(parents=True, exist_ok=True)
        committed = {name for folder in self._repositories(tree) for name in git.files_at(folder, "HEAD").values()}
        available = committed.union(os.listdir(self._folder))
        length = len(next(iter(committed), "0" * 40))
        known = self._read_json("stamps") or {}
        survey = Survey({}, tree, {})
        ids = {}
        root = str(self._root)
        for path in _project_files(tree, visible):
            try:
                status = platforms.lstat(f"{root}/{path}")
                if stamp := trusted_stamp(status, tree.taken):
                    survey.stamps[path] = stamp
                if not (kind := _kind(path, status, path in visible)):
                    continue
                mark, _, name = known.get(path, "").rpartition(" ")
                if mark != (own_mark := str(stamp)) or path.endswith(HOOK_SETTINGS):
                    name = git.id_of(self._root / path, length)
                if stamp:
                    ids[path] = f"{own_mark} {name}"
                if name not in available and status.st_size > MAX_SOURCE and _is_data(path):
                    kind = UNKEPT
                if name not in available and kind != UNKEPT:
                    name = self._keep_file(path, status, path in visible, length)
                survey.files[path] = f"{kind} {name}"
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue  # it may have gone since it was listed; one that may not be read, the tests cannot read either
        if ids != known:
            snapshot_format.write(str(self._folder), "stamps", json.dumps(ids).encode(), compress=False)
        return survey

    def as_committed(self, now: Files) -> Files:
        """Returns the snapshot that HEAD would give. What git ignores stays as it is `now`."""
        if (head := git.commit_of(self._root, "HEAD")) is None:
            return {}
        changed = git.changed_since(self._root, head)
        committed = git.files_at(self._root, head)
        files = {path: entry for path, entry in now.items() if path not in changed}
        kinds = {
            path: now.get(path, FILE).partition(" ")[0].replace(UNKEPT, FILE) for path in changed & committed.keys()
        }
        return files | {path: f"{kind} {committed[path]}" for path, kind in kinds.items()}

    def at_commit(self, commit: str) -> Files:
        entries = git.modes_at(self._root, commit).items()
        return {path: f"{_KINDS_BY_MODE.get(mode, FILE)} {name}" for path, (mode, name) in entries}

    def save(self, files: Files) -> str:
        name = snapshot_format.id_of(text := snapshot_format.text_of(files))
        if not (self._folder / name).exists():
            snapshot_format.write(str(self._folder), name, text, compress=False)
        self._loaded[name] = dict(files)
        return name

    def load(self, name: str) -> Files:
        if name not in self._loaded:
            files = self._read_json(name)
            if files is None or snapshot_format.id_of(snapshot_format.text_of(files)) != name:
                raise LostBaseError("its record of the accepted files is missing or damaged")
            self._loaded[name] = files
        return dict(self._loaded[name])

    def keep(self, contents: bytes, length: int) -> str:
        name = git.id_of_contents(contents, length)
        snapshot_format.write(str(self._folder), name, contents)
        return name

    def read(self, path: str, entry: str) -> bytes:
        name = entry.partition(" ")[2]
        for contents in self._copies_of(name):
            if contents is not None and git.has_id(contents, name):
                return contents
        raise LostBaseError(f"the accepted version of {path} is gone")

    def merged(self, path: str, onto: str, old: str, new: str) -> str:
        """Applies the edit from `old` to `new` to `onto`. Returns `new` if they collide or are not text."""
        kind, _, name = new.partition(" ")
        if all(entry.startswith((FILE, PROGRAM)) for entry in (onto, old, new)):
            with contextlib.suppress(git.GitError):
                text = git.merge_texts(*(self.read(path, entry) for entry in (onto, old, new)))
                return f"{kind} {self.keep(text, len(name))}"
        return new

    def lay_out(self, files: Files, now: Files, location: RunLocation) -> None:
        # If a file's contents were not kept, today's version is the best there is.
        as_now = [path for path, entry in files.items() if now.get(path) == entry or entry.startswith(UNKEPT)]
        copies.add(location.root, self._root, as_now, self._root)
        for path in sorted(files.keys() - set(as_now)):
            target = location.root / path
            contents = self.read(path, files[path])
            target.parent.mkdir(parents=True, exist_ok=True)
            if files[path].startswith(LINK):
                platforms.link(target, os.fsdecode(contents))
            else:
                target.write_bytes(contents)
                target.chmod(0o755 if files[path].startswith(PROGRAM) else 0o644)

    def forget_all_but(self, snapshots: Collection[str], entries: Iterable[str]) -> None:
        needed = {entry.partition(" ")[2] for entry in entries}
        for name in snapshots:
            files = self._loaded.get(name) or self._read_json(name) or {}
            needed |= {entry.partition(" ")[2] for entry in files.values()}
        for name in set(os.listdir(self._folder)) - needed - {*snapshots, "stamps"}:
            (self._folder / name).unlink(missing_ok=True)

    def _copies_of(self, name: str) -> Iterator[bytes | None]:
        yield self._read(name)
        yield from git.read_objects(self._root, [name])
        for folder in self._repositories(self._project.survey()):
            yield from git.read_objects(folder, [name])

    def _repositories(self, tree: Tree) -> Iterator[Path]:
        nested = (
            self._root / folder for folder in tree.folders if folder and os.path.exists(f"{tree.root}/{folder}.git")
        )
        return (folder for folder in (self._root, *nested) if git.commit_of(folder, "HEAD"))

    def _keep_file(self, path: str, status: os.stat_result, is_visible: bool, length: int) -> str:
        """A large file is copied piece by piece."""
        if status.st_size <= MAX_SOURCE or path.endswith(HOOK_SETTINGS):
            return self.keep(self._contents(path, is_visible), length)
        hasher = git.hasher_for(status.st_size, length)
        packer = zlib.compressobj(1)
        draft = self._folder / f"large.{os.getpid()}"
        with (self._root / path).open("rb") as source, draft.open("wb") as copy:
            while chunk := source.read(_CHUNK):
                hasher.update(chunk)
                copy.write(packer.compress(chunk))
            copy.write(packer.flush())
        draft.replace(self._folder / hasher.hexdigest())
        return hasher.hexdigest()

    def _contents(self, path: str, is_visible: bool) -> bytes:
        """An agent's ignored settings may hold keys, so only their hooks are taken."""
        file = self._root / path
        if file.is_symlink():
            return os.fsencode(file.readlink())
        if is_visible or not path.endswith(HOOK_SETTINGS):
            return file.read_bytes()
        hooks = with_settings_of(path, b"{}", file.read_bytes())
        return hooks if settings(path, hooks).keys() - {"(unreadable)"} else b"{}"

    def _read_json(self, name: str) -> dict[str, str] | None:
        contents = self._read(name)
        return None if contents is None else dict(json.loads(contents))

    def _read(self, name: str) -> bytes | None:
        return snapshot_format.read(str(self._folder), name)


def changes_unkept_data(files: Files, now: Files) -> bool:
    """Tells whether a copy of `files` would hold today's version of some data that was different then."""
    return any((files.get(path) or now[path]).startswith(UNKEPT) for path in differing(files, now))


def _is_data(path: str) -> bool:
    return not path.endswith(ANY_CODE) and Boundary().role(path) is None


def _project_files(tree: Tree, visible: set[str]) -> Iterator[str]:
    """Yields the surveyed files, and those in build folders that git does not ignore."""
    yield from tree.files
    for path in visible if (builds := tuple(f"{folder}/" for folder in tree.builds)) else ():
        *folders, name = path.split("/")
        if path.startswith(builds) and CACHE_FOLDERS.isdisjoint(folders) and not is_litter(name):
            yield path


def _kind(path: str, status: os.stat_result, is_visible: bool) -> str | None:
    """Returns None for an ignored file that looks like output, and for what is not a file at all."""
    if stat.S_ISLNK(status.st_mode):
        return LINK
    if not stat.S_ISREG(status.st_mode):
        return None
    if is_visible or path.endswith(ANY_CODE) or Boundary().role(path) in (Role.STEERING, Role.SHARED):
        return PROGRAM if status.st_mode & stat.S_IXUSR else FILE
    return UNKEPT if status.st_size <= MAX_IGNORED and not path.endswith(OUTPUT) else None
