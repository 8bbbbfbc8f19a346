"""Begins and ends a turn of check mode without loading the rest of Assay, where nothing is left to judge.

It leaves the state as `turns.py` would. If it is in any doubt, it changes nothing and leaves the call to that module.
"""

from __future__ import annotations

import json
import os
import stat
import time
import zlib

from assay.code_gate.accepted import snapshot_format
from assay.code_gate.accepted.snapshot_format import FILE, MAX_IGNORED, PROGRAM, UNKEPT, SnapshotText
from assay.code_gate.accepted.stamps import UnknownChangeError, load_stamps, stamp_of
from assay.code_gate.files.languages import MAX_SOURCE, is_prose
from assay.guard.boundary import HOOK_SETTINGS
from assay.guard.check_mode import HANDOVER, HISTORY, LOCK, MAX_SESSIONS, CheckModeProject
from assay.guard.sessions import Sessions, remove
from assay.guard.state_folders import leave_note, write_atomically
from assay.ledger.lock import locked
from assay.project.names import PROSE_ACCEPTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_TOUCHED = 200
# These decide what a snapshot holds, or whether check mode is on.
_STEERING = (".gitignore", "assay.toml", *HOOK_SETTINGS)
_DOUBTS = (UnknownChangeError, OSError, ValueError, KeyError, TypeError)


def begin(project: CheckModeProject, session: str) -> bool:
    """Accepts the person's edits, and opens the turn. Returns False if it has not."""
    if not os.path.exists(os.path.join(project.folder, HISTORY)):
        return False
    sessions = Sessions(project.folder, project.root)
    with locked(os.path.join(project.folder, LOCK)):
        try:
            edits = _Edits(project)
            turn = sessions.turn(session)
            is_interrupted = sessions.has_calls() or bool(turn and json.loads(turn)["retries"])
        except _DOUBTS:
            return False
        if is_interrupted and edits.paths:
            return False
        starts = edits.history["session_starts"]
        head = (edits.history["position"] or {}).get("head", "")
        edits.history["session_starts"] = dict(
            [*(starts | {session: starts.get(session, head)}).items()][-MAX_SESSIONS:]
        )
        edits.accept()
        sessions.save_turn(session, turn if is_interrupted and turn else edits.new_turn())
        edits.mark_open_turns(sessions)
        sessions.clear_calls(session)
        remove(os.path.join(project.folder, HANDOVER))
    return True


def stop(project: CheckModeProject, session: str, closing_message: Callable[[], str]) -> list[str] | None:
    """Ends a turn that changed only prose that nothing sees, and returns those files. Returns None if it has not."""
    from assay.code_gate.message.screening import needs_judging

    if not os.path.exists(os.path.join(project.folder, HISTORY)):
        return None
    sessions = Sessions(project.folder, project.root)
    with locked(os.path.join(project.folder, LOCK)):
        if sessions.others_have_calls(session) or os.path.exists(os.path.join(project.folder, HANDOVER)):
            return None
        try:
            edits = _Edits(project, only_prose=True)
        except _DOUBTS:
            return None
        if not edits.are_unseen or needs_judging(closing_message(), edits.paths):
            return None
        before = edits.history["accepted"]
        edits.accept(lambda after: _leave_for_the_ledger(project, edits.paths, before, after))
        sessions.end_turn(session)
        edits.mark_open_turns(sessions)
        sessions.restart_readers(edits.new_turn())
        sessions.clear_calls(session)
        return edits.paths


def _leave_for_the_ledger(project: CheckModeProject, paths: list[str], before: str, after: str) -> None:
    note: dict[str, object] = {"root": project.root, "place": project.place, "paths": paths}
    leave_note(project.state, PROSE_ACCEPTED, note | {"before": before, "after": after})


class _Edits:
    """What has changed since every file was accepted. Making one writes nothing, and raises if it cannot be told."""

    def __init__(self, project: CheckModeProject, *, only_prose: bool = False) -> None:
        self._project = project
        self._store = os.path.join(project.folder, snapshot_format.FOLDER)
        with open(os.path.join(project.folder, HISTORY), "rb") as file:
            self.history = history = json.loads(file.read())
        stamps = load_stamps(project.folder)
        if not stamps or stamps.root != project.root or not stamps.snapshot == history["accepted"] == history["seen"]:
            raise UnknownChangeError("there are no stamps of the accepted files")
        if history["agreed_tests"] or history["decision"] or not os.path.exists(f"{self._store}/{stamps.snapshot}"):
            raise UnknownChangeError("something waits")
        self._stamps = stamps
        self._moment = time.time_ns()
        self._contents: dict[str, bytes] = {}  # to keep, by object id
        self._new: list[str] = []
        self._only_prose = only_prose
        if len(touched := stamps.touched(self._moment)) > _MAX_TOUCHED:
            raise UnknownChangeError("many files have changed")
        self._snapshot = SnapshotText(self._store, stamps.snapshot) if touched else None
        self.paths = sorted(
            path for path in touched if self._snapshot and self._take(self._snapshot, path, touched[path])
        )
        self._confirm_what_git_sees()

    @property
    def are_unseen(self) -> bool:
        prose = self._stamps.prose
        is_alone = "ASSAY_DATABASE_URL" not in os.environ  # a team's constraints may come from anywhere
        return all(prose and is_alone and prose.has(path, path in self._new) for path in self.paths)

    def accept(self, announce: Callable[[str], None] = lambda _: None) -> None:
        """`announce` is given the new snapshot's id before the files count as accepted."""
        stamps = self._stamps
        before = stamps.snapshot
        if self._snapshot and self.paths:
            for name, contents in self._contents.items():
                snapshot_format.write(self._store, name, contents)
            stamps.snapshot = self._snapshot.save()
            stamps.prose = stamps.prose if self.are_unseen else None
            announce(stamps.snapshot)
        self.history |= {"accepted": stamps.snapshot, "seen": stamps.snapshot, "seen_at": time.time()}
        write_atomically(os.path.join(self._project.folder, HISTORY), json.dumps(self.history).encode())
        if stamps.are_outdated:
            stamps.save(self._project.folder)
        if before != stamps.snapshot:
            remove(os.path.join(self._store, before))

    def new_turn(self) -> bytes:
        return json.dumps({"start": self._stamps.snapshot, "began": time.time(), "retries": 0}).encode()

    def mark_open_turns(self, sessions: Sessions) -> None:
        """While a turn is open, no commit made since it began can become a base."""
        mark = self._stamps.mark
        if not sessions.has_open_turns():
            remove(mark)
        elif commit := self.history["commit"]:
            os.makedirs(os.path.dirname(mark), mode=0o700, exist_ok=True)
            write_atomically(mark, commit.encode())

    def _take(self, snapshot: SnapshotText, path: str, status: os.stat_result) -> bool:
        """Puts the file into the snapshot, and says whether that changed it."""
        from hashlib import sha1, sha256

        old = snapshot.entry(path)
        kind = (old or FILE).partition(" ")[0]
        limit = MAX_IGNORED if kind == UNKEPT else MAX_SOURCE
        if not stat.S_ISREG(status.st_mode) or kind not in (FILE, PROGRAM, UNKEPT):
            raise UnknownChangeError(path)
        if path in self._stamps.ignored_output:
            return False
        if status.st_size > limit or (old is None and not is_prose(path)):
            raise UnknownChangeError(path)
        with open(os.path.join(self._project.root, path), "rb") as file:
            contents = file.read()
        name = (sha1 if snapshot.id_length == 40 else sha256)(b"blob %d\0%s" % (len(contents), contents)).hexdigest()
        if kind != UNKEPT:
            kind = PROGRAM if status.st_mode & stat.S_IXUSR else FILE
        if old == f"{kind} {name}":
            return False
        if path.endswith(_STEERING) or path in self.history["shelved"] or (self._only_prose and not is_prose(path)):
            raise UnknownChangeError(path)
        snapshot.set_entry(path, f"{kind} {name}")
        self._contents |= {} if kind == UNKEPT else {name: contents}
        self._new += [] if old else [path]
        return True

    def _confirm_what_git_sees(self) -> None:
        """A snapshot holds more of a file that git does not ignore, so git must see the files as was assumed."""
        index, stamp, names = self._stamps.index
        now = stamp_of(index, self._moment)
        if stamp is None or stamp != now:  # `git status` rewrites the index, and changes no name
            if zlib.crc32(_git(self._project.root, "ls-files", "-z")) != names:
                raise UnknownChangeError(index)
            self._stamps.index = (index, now, names)
            self._stamps.are_outdated = True
        if self._new and _git(
            self._project.root, "check-ignore", "--no-index", "--", *(f"./{new}" for new in self._new)
        ):
            raise UnknownChangeError("git ignores a new file")


def _git(root: str, *arguments: str) -> bytes:
    import subprocess

    # Hooks may inherit variables that point git at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name}
    command = ("git", "-c", "core.fsmonitor=false", *arguments)
    answer = subprocess.run(command, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if answer.returncode not in (0, 1):
        raise UnknownChangeError("git cannot tell")
    return answer.stdout
