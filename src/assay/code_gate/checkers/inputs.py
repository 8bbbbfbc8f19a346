"""Watches what one checker reads, so that its findings can be tied to those contents and kept."""

import os
import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from assay.code_gate.checkers.checker import Invocation
from assay.code_gate.checkers.installed import Installed, survey_installed
from assay.code_gate.checkers.plan import PlannedChecker
from assay.code_gate.checkers.running import CheckerRun, ToolRunner
from assay.code_gate.files.seal import Stamp, stamp_of
from assay.code_gate.reuse.files import Digests, digests_of, paths_of
from assay.code_gate.reuse.store import Store
from assay.project.tree import CLOCK_GRAIN_NS, Tree, survey

_FINE_GRAIN_NS = 20_000_000
_SHELL_STATE = ("_", "OLDPWD", "PWD", "SHLVL")


class Inputs:
    """Make this before the tool starts, and call `finish` when it has ended."""

    def __init__(self, planned: PlannedChecker) -> None:
        self._planned = planned
        self._versions = planned.versions
        self._project = planned.versions.project
        self._runner = ToolRunner(planned.checker, planned.versions, planned.timeout, lambda: False)
        self._store = Store.of(self._project)
        self._started = time.time_ns()
        self._tree = survey(self._versions.head.top, self._project.state)
        self._folders = self._folder_stamps()
        self._tree = survey(self._tree.root, self._project.state, self._tree)  # a file may have come in between
        self._files = self._file_stamps(self._tree)
        self._was_steady = False
        self._to_keep: list[tuple[object, CheckerRun]] = []

    def finish(self) -> None:
        """A file that came and went meanwhile has left its mark on its folder."""
        times = [stamp[0] for stamp in (*self._folders.values(), *self._files.values()) if stamp]
        self._was_steady = self._is_before_the_start(max(times, default=0)) and self._folder_stamps() == self._folders

    def are_unchanged(self) -> bool:
        """Says whether the tool read what it would read now."""
        files = self._file_stamps(survey(self._tree.root, self._project.state, self._tree))
        suffixes = self._planned.checker.suffixes
        if any(files.get(path) != stamp for path, stamp in self._files.items() if path.endswith(suffixes)):
            # A tool's own cache may take two versions of a file from the same second for one.
            self._runner.clear_caches(self._invocations)
        if not self._was_steady or files != self._files:
            return False
        installed = self._survey_installed()
        return installed is not None and self._is_before_the_start(installed.changed_at)

    def kept_for_the_base(self) -> CheckerRun | None:
        key = self._key(self._planned.invocations, at_the_base=True)
        return self._store.get(key, CheckerRun) if key else None

    def note(self, run: CheckerRun, invocations: Sequence[Invocation], *, at_the_base: bool) -> None:
        """A run that finds nothing can excuse nothing, so it is not worth keeping."""
        if run.diagnostics and run.is_complete and (key := self._key(invocations, at_the_base=at_the_base)):
            self._to_keep.append((key, run))

    def keep(self) -> None:
        """Stores the noted runs. Call it only if the inputs `are_unchanged`."""
        for key, run in self._to_keep:
            self._store.put(key, run)

    def _is_before_the_start(self, file_time: int) -> bool:
        """A file system's clock moves in steps, and two writes within one step get the same time."""
        return file_time < self._started - (_FINE_GRAIN_NS if file_time % 10_000_000 else CLOCK_GRAIN_NS)

    @property
    def _invocations(self) -> set[Invocation]:
        return {*self._planned.invocations, *self._planned.changed_invocations}

    def _key(self, invocations: Sequence[Invocation], *, at_the_base: bool) -> str | None:
        if not self._store.is_on or self._digests is None or self._installed is None:
            return None
        digests = self._digests
        if at_the_base:
            prefix = self._project.prefix
            changed = self._versions.changed
            before = digests_of(Tree(self._versions.originals, 0, sorted(changed), {}, [], []))
            gone = {prefix + path for path in changed}
            digests = {path: digest for path, digest in digests.items() if path not in gone}
            digests |= {prefix + path: digest for path, digest in before.items()}
        environments = [self._runner.setup(invocation, self._tree).env for invocation in invocations]
        variables = [sorted(item for item in env.items() if item[0] not in _SHELL_STATE) for env in environments]
        tool = (self._planned.name, self._project.folder, invocations, variables, self._installed.digest)
        return ascii((tool, sorted(digests.items())))

    @cached_property
    def _digests(self) -> Digests | None:
        """Returns None if the change is partly in a folder that is not surveyed, since the base would look the same."""
        digests = digests_of(self._tree, None if self._versions.head.is_copy else self._store)
        changed = (self._project.prefix + path for path in self._versions.changed)
        if any(path not in digests and os.path.lexists(self._tree.root / path) for path in changed):
            return None
        return {path: digest for path, digest in digests.items() if path in self._files}

    @cached_property
    def _installed(self) -> Installed | None:
        return self._survey_installed()

    def _survey_installed(self) -> Installed | None:
        try:
            return survey_installed(self._paths_outside(), self._project.worktree)
        except (OSError, ValueError):
            return None

    def _paths_outside(self) -> Iterator[Path]:
        checker = self._planned.checker
        for invocation in self._invocations:
            setup = self._runner.setup(invocation, self._tree)
            if checker.installed is None or "shims" in setup.program.parts:  # a shim may start any version
                raise ValueError("what the tool reads is not known")
            yield from (setup.program, *checker.installed(setup))
            yield Path(setup.env.get("XDG_CONFIG_HOME") or Path.home() / ".config", invocation.program)
        for folder in {Path.home(), *self._project.worktree.parents}:
            names = os.listdir(folder) if os.access(folder, os.R_OK) else ()
            yield from (folder / name for name in names if self._is_a_setting(name))
        in_the_project = (f"{self._project.worktree}/{path}" for path in self._files)
        yield from map(Path, filter(os.path.islink, in_the_project))

    def _is_a_setting(self, name: str) -> bool:
        checker = self._planned.checker
        return name in checker.sections or re.fullmatch(checker.settings, name) is not None

    def _may_read(self, path: str) -> bool:
        """What git ignores, such as a test report, counts only if it is of the tool's own kinds."""
        prefix = self._project.prefix
        is_ignored = path.startswith(prefix) and self._versions.is_ignored(path.removeprefix(prefix))
        kinds = (*self._planned.checker.suffixes, ".json", ".typed")
        return not is_ignored or path.endswith(kinds) or self._is_a_setting(posixpath.basename(path))

    def _file_stamps(self, tree: Tree) -> dict[str, Stamp | None]:
        return {path: stamp_of(tree.root, path) for path in filter(self._may_read, paths_of(tree))}

    def _folder_stamps(self) -> dict[str, Stamp | None]:
        root = self._tree.root
        builds = (root / folder for folder in self._tree.builds if not folder.endswith("target"))
        built = (os.path.relpath(folder, root) for build in builds for folder, _, _ in os.walk(build))
        return {path: stamp_of(root, path) for path in (*self._tree.folders, *built)}
