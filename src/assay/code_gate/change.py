"""Lays out the change that `assay check` judges: its base revision, and the working tree or a patch."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.accepted.history import LAST_ACCEPTED
from assay.code_gate.accepted.snapshots import Files, SnapshotStore, changes_unkept_data
from assay.code_gate.config import Settings, read_settings
from assay.code_gate.files import copies
from assay.code_gate.files.copies import RunLocation
from assay.core.errors import AssayError
from assay.guard.boundary import Boundary, Role, is_test_name
from assay.project import git
from assay.project.config import CONFIG_FILE
from assay.project.files import sha256_of
from assay.project.names import CACHE_FOLDERS
from assay.project.root import Project
from assay.project.tree import differing, files_below, survey
from assay.project.trusted_base import trusted_base

MAX_PATCH = 256 << 20


class NothingToJudgeError(AssayError):
    pass


class Change(Struct, frozen=True, kw_only=True):
    name: str  # the base, as --base takes it
    commit: str | None  # None if the base is a snapshot
    base: RunLocation  # a copy
    head: RunLocation  # the project itself, or a copy that is patched or completes a sparse checkout
    visible: set[str] | None  # None for a patch, in whose copy nothing is ignored that matters
    uncommitted: list[str]  # the base's files that its commit does not hold
    submodules: tuple[str, ...] = ()  # their folders, each with a slash at its end
    paths: Callable[[], set[str]]  # returns the paths that differ
    is_held_back: bool = False  # the base is older than git's default, because of work that nobody accepted
    base_has_new_data: bool = False  # the change altered ignored data, of which only the new version exists
    turn_changed_only_tests: bool = False  # in check mode: the rest of the change is from earlier turns, and waits

    def base_settings(self) -> Settings:
        return read_settings(self.base.root, f"{CONFIG_FILE} at the base")


@contextlib.contextmanager
def change_since_revision(
    project: Project, base: str | None, patch: bytes | None, may_be_unchanged: bool = False
) -> Iterator[Change]:
    commit = _base_commit(project, base)
    with contextlib.ExitStack() as stack:
        before = stack.enter_context(copies.empty_copy(project))
        folders = copies.check_out(project.worktree, commit, before.top)
        submodules = [folder.relative_to(before.root).as_posix() for folder in folders if before.root in folder.parents]
        submodule_files = sorted(
            {f"{folder}/{name}" for folder in submodules for name in files_below(before.root / folder)}
        )
        if patch is None:
            visible = git.visible_files(project.root)
            head = stack.enter_context(_working_tree(project, git.outside_sparse_checkout(project.worktree)))
            committed = {*git.files_at(project.root, commit), *submodule_files}
            if not may_be_unchanged and not _differs(project, committed, before, head, visible):
                raise NothingToJudgeError(
                    f"there is no change to judge: {project.root} is the same as at {base or commit[:12]}",
                    "name the revision that the work started from: assay check --base REV",
                )
        else:
            visible = None
            head = stack.enter_context(copies.empty_copy(project))
            copies.check_out(project.worktree, commit, head.top)
            _apply(patch, head, base or commit[:12])
        add_what_git_lacks(project, [location for location in (before, head) if location.is_copy])
        yield Change(
            name=commit[:12],
            commit=commit,
            base=before,
            head=head,
            visible=visible,
            uncommitted=submodule_files,
            submodules=tuple(f"{folder}/" for folder in submodules),
            paths=cache(lambda: git.changed_since(head.root, commit)),
            is_held_back=base is None and commit != git.default_base(project.root),
        )


@contextlib.contextmanager
def change_since_snapshot(project: Project, store: SnapshotStore, files: Files, now: Files) -> Iterator[Change]:
    prefix = project.prefix
    absent = {path for path in git.outside_sparse_checkout(project.worktree) if path.removeprefix(prefix) in files}
    with copies.empty_copy(project) as before, _working_tree(project, absent) as head:
        store.lay_out(files, now, before)
        # The rest of a repository that the project is only a folder of is taken as it is now.
        tree = survey(project.worktree, project.state)
        beside = [path for path in tree.files if not path.startswith(prefix)]
        copies.add(before.top, project.worktree, beside, project.worktree)
        add_what_git_lacks(project, [location for location in (before, head) if location.is_copy])
        nested = (folder for folder in tree.folders if folder and (project.worktree / folder / ".git").exists())
        yield Change(
            name=LAST_ACCEPTED,
            commit=None,
            base=before,
            head=head,
            visible=git.visible_files(project.root),
            uncommitted=list(files),
            submodules=tuple(folder.removeprefix(prefix) for folder in nested),
            paths=lambda: differing(files, now),
            base_has_new_data=changes_unkept_data(files, now),
        )


@contextlib.contextmanager
def without_new_files(project: Project, change: Change, paths: set[str]) -> Iterator[Change]:
    """Yields the change as it would be without these files, which the base does not have."""
    if not any((change.head.root / path).exists() for path in paths):
        yield change
        return
    with copies.full_copy(project, change.head.top) as head:
        for path in paths:
            copies.remove(head.root, path)
        visible = change.visible and change.visible - paths
        yield structs.replace(change, head=head, visible=visible, paths=lambda: change.paths() - paths)


@contextlib.contextmanager
def _working_tree(project: Project, absent: set[str]) -> Iterator[RunLocation]:
    """Files outside a sparse checkout were not removed. They are judged as HEAD has them, in a copy."""
    if not absent:
        yield copies.in_place(project)
        return
    with copies.empty_copy(project) as head:
        copies.check_out(project.worktree, "HEAD", head.top)
        paths = {*git.files_at(project.worktree, "HEAD"), *survey(project.worktree, project.state).files}
        copies.replace(head.top, project.worktree, paths - absent)
        yield head


def _base_commit(project: Project, base: str | None) -> str:
    if project.repository is None:
        raise AssayError(
            f"{project.root} is not in a git repository, so there is no base to compare with",
            "run git init and commit; or use assay freeze and assay verify, which need no git",
        )
    head = git.commit_of(project.root, "HEAD")
    if base is not None and (commit := git.commit_of(project.root, base)):
        return commit
    if head is None:
        raise NothingToJudgeError(
            "the repository has no commits, so there is no base to compare with", "commit the starting point"
        )
    if base is not None:
        raise AssayError(
            f"--base {base}: git knows no such commit", "check the name; in a shallow clone, fetch it first"
        )
    fork = git.default_base(project.root)
    is_shallow = git.ask(project.root, "rev-parse", "--is-shallow-repository")
    if fork == head and is_shallow == "true" and not git.is_on_the_default_branch(project.root):
        raise AssayError(
            "this clone is shallow, and does not reach the commit that the work started from",
            "git fetch --unshallow origin, with the default branch; or fetch that commit, and name it with --base",
        )
    return trusted_base(project) or head


def _differs(project: Project, committed: set[str], base: RunLocation, head: RunLocation, visible: set[str]) -> bool:
    """Compares contents, since an index or an ignore rule can be made to hide a change."""
    if any(not _are_alike(head.root / path, base.root / path) for path in committed):
        return True
    new = [path for path in visible - committed if CACHE_FOLDERS.isdisjoint(path.split("/"))]
    ignored = (path for path in project.survey().files if path not in visible)
    return bool(new) or any(map(_steers_or_tests, ignored))


def _are_alike(left: Path, right: Path) -> bool:
    if left.is_symlink() or right.is_symlink():
        return left.is_symlink() and right.is_symlink() and left.readlink() == right.readlink()
    if left.is_file() and right.is_file():
        return left.stat().st_size == right.stat().st_size and sha256_of(left) == sha256_of(right)
    return left.is_file() == right.is_file()


def add_what_git_lacks(project: Project, locations: list[RunLocation]) -> None:
    """Generated files and dependencies come from the working tree; ignored tests and settings do not."""
    tree = survey(project.worktree, project.state)
    visible = git.visible_files(project.worktree)
    lacking = [path for path in tree.files if path not in visible and not _steers_or_tests(path)]
    for location in locations:
        copies.fill(location, tree, lacking)


def _steers_or_tests(path: str) -> bool:
    role = Boundary().role(path)
    is_local_setting = path.endswith("settings.local.json")
    return not is_local_setting and (role in (Role.STEERING, Role.SHARED) or is_test_name(os.path.basename(path)))


def _apply(patch: bytes, location: RunLocation, base: str) -> None:
    if not patch.strip():
        raise NothingToJudgeError("there is no change to judge: the patch is empty", "make it with git diff")
    if len(patch) > MAX_PATCH:
        raise AssayError(f"the patch is larger than {MAX_PATCH >> 20} MiB", "judge the working tree instead")
    patch = patch.removeprefix(b"\xef\xbb\xbf")
    if patch.count(b"\r\n") == patch.count(b"\n"):  # the patch itself was saved with CRLF, headers and all
        patch = patch.replace(b"\r\n", b"\n")
    patch = patch.removesuffix(b"\n") + b"\n"
    # Outside any repository, git apply works on plain files and refuses paths that lead out of the folder.
    no_repository = {"GIT_CEILING_DIRECTORIES": str(location.top.parent)}
    complaints = []
    for folder, strip in ((location.top, "-p1"), (location.top, "-p0"), (location.root, "-p1")):
        try:
            git.git(
                folder,
                "apply",
                "--whitespace=nowarn",
                "--ignore-space-change",
                strip,
                "-",
                stdin=patch,
                env=no_repository,
            )
        except git.GitError as error:
            complaints.append(error.message.replace("error: ", ""))
        else:
            return
    raise AssayError(
        f"the patch does not apply to {base}: {complaints[0]}",
        "name the revision that it was made against with --base REV, or make it again with git diff",
    )
