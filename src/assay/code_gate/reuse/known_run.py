"""A known run is what one test command showed of one set of files. The store keeps the last few."""

import os
import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.reuse.files import Digests
from assay.code_gate.reuse.store import Store
from assay.code_gate.runners.environment import environment
from assay.code_gate.suite.run import Run, Suite
from assay.core.digest import digest_of
from assay.project import platforms
from assay.project.tree import differing

MAX_AGE = 24 * 3600  # seconds; a test may depend on the date, or on something else that nobody records
_KEPT = 4
# These differ between a shell and a hook, or between two sessions, and say nothing about the project.
_VOLATILE = re.compile(
    r"_|(?:OLD)?PWD|SHLVL|LINES|COLUMNS|WINDOWID|TMUX.*|STY|TERM_.*|SSH_(?:CLIENT|CONNECTION|TTY|AUTH_SOCK)|XDG_SESSION.*"
    r"|(?:CLAUDE|CODEX|GEMINI|COPILOT|CURSOR|OPENCODE|VSCODE|ASSAY)(?!.*(?:KEY|TOKEN)).*|AI_AGENT|GIT_EDITOR"
)
_CHANGED_UNDER_THE_RUN = "changed"


class KnownRun(Struct, frozen=True, kw_only=True):
    run: Run
    files: Digests  # by their paths from the top of the worktree, before the run
    installed: dict[str, str]  # a stamp for each file or folder beyond them that the run used
    modules: dict[str, bytes] = {}  # the contents of those that `Reached.modules` names
    output: frozenset[str] = frozenset()  # files that the run writes for itself
    scratch: frozenset[str] = frozenset()  # as in `Terms`
    learnt_at: float  # when the oldest of its results was seen

    def is_current(self) -> bool:
        is_recent = 0 <= time.time() - self.learnt_at < MAX_AGE
        return is_recent and all(_stamp(path) == stamp for path, stamp in self.installed.items())


class KnownRuns:
    """These are the runs of one command in one environment."""

    def __init__(self, store: Store, folder: str, suite: Suite) -> None:
        variables = {name: ascii(value) for name, value in environment(suite).items() if not _VOLATILE.fullmatch(name)}
        self._store = store
        self._key = digest_of((ascii(folder), structs.replace(suite, timeout=0, flaky=()), variables))

    def nearest(self, files: Digests) -> KnownRun | None:
        names = self._names()
        if (exact := _name_of(files)) in names:
            names = [exact]
        runs = [run for name in names if (run := self._store.get((self._key, name), KnownRun))]
        runs.sort(key=lambda known: len(differing(known.files, files)))
        return next(filter(KnownRun.is_current, runs), None)

    def keep(self, known: KnownRun, *, is_new: bool = True) -> None:
        name = _name_of(known.files)
        names = [name, *(other for other in self._names() if other != name)]
        if is_new:
            self._store.put((self._key, name), known)
        self._keep_only(names[:_KEPT], names[_KEPT:])

    def forget(self) -> None:
        self._keep_only([], self._names())

    def _names(self) -> list[str]:
        return self._store.get(self._key, list[str]) or []

    def _keep_only(self, kept: list[str], dropped: list[str]) -> None:
        self._store.put(self._key, kept)
        for name in dropped:
            self._store.drop((self._key, name))


def stamps_of(paths: Iterable[str], began_ns: int) -> dict[str, str]:
    """A temporary file that the run made is no part of its environment."""
    temporary = os.path.join(Path(tempfile.gettempdir()).resolve(), "")
    stamps = {}
    for path in paths:
        try:
            is_new = platforms.stat(path).st_ctime_ns >= began_ns
        except (OSError, ValueError):
            is_new = path.startswith(temporary)
        if not is_new or (path.endswith("/") and not path.startswith(temporary)):
            stamps[path] = _stamp(path)
        elif not path.startswith(temporary):
            stamps[path] = _CHANGED_UNDER_THE_RUN
    return stamps


def _stamp(path: str) -> str:
    try:
        if path.endswith("/"):
            return digest_of(sorted(map(ascii, set(os.listdir(path)) - {"__pycache__"})))[:16]
        status = platforms.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_ino}"


def _name_of(files: Digests) -> str:
    return digest_of(sorted(map(ascii, files.items())))
