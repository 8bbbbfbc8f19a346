"""In check mode, each session has files for its open turn, for its tool calls, and for the paths that those name."""

from __future__ import annotations

import os
import time

from assay.guard.check_mode import CALLS, MAY_WRITE, PATHS, TURN, session_files
from assay.guard.state_folders import write_atomically

_ABANDONED = 30 * 86_400  # seconds, for a turn that never ended


class Sessions:
    """The sessions of the project at `root`, whose files are in `folder`. A turn is given and returned as JSON."""

    def __init__(self, folder: str, root: str) -> None:
        self._folder = folder
        self._root = root

    def turn(self, session: str) -> bytes:
        """Returns no bytes if the session has no open turn."""
        return _read(self._file(session, TURN)).rpartition(b"\n")[2]

    def save_turn(self, session: str, turn: bytes) -> None:
        self._write_turn(self._file(session, TURN), turn)

    def end_turn(self, session: str) -> None:
        remove(self._file(session, TURN))
        for file in self._all(TURN):
            if os.path.getmtime(file) < time.time() - _ABANDONED:
                os.unlink(file)

    def has_open_turns(self) -> bool:
        return bool(self._all(TURN))

    def has_calls(self) -> bool:
        """Says whether any session has called a tool since the calls were last cleared."""
        return bool(self._all(CALLS))

    def others_have_calls(self, session: str) -> bool:
        return bool(self._others(session))

    def may_have_written(self) -> bool:
        return any(map(_may_have_written, self._all(CALLS)))

    def has_only_read(self, session: str, since: float) -> bool:
        """Says whether this session has called no tool that writes, while another may have written."""
        if _may_have_written(calls := self._file(session, CALLS)):
            return False
        if os.path.exists(calls):
            return self.may_have_written()
        return any(map(_may_have_written, self._active(session, since)))

    def written_by_others(self, session: str, since: float) -> set[str]:
        """Returns the paths that only other sessions, which were at work after `since`, have named for writing."""
        others = {path for calls in self._active(session, since) for path in _paths_named(calls)}
        own = _paths_named(self._file(session, CALLS))
        return set() if os.curdir in own else others - own  # one that starts a subagent names the whole project

    def restart_readers(self, turn: bytes) -> None:
        """Gives this turn to each session that has only read, so that it does not answer for what another one left."""
        for file in self._all(TURN) if self.may_have_written() else ():
            if not _may_have_written(file.removesuffix(TURN) + CALLS):
                self._write_turn(file, turn)

    def clear_calls(self, session: str) -> None:
        _clear(self._file(session, CALLS))

    def clear_finished_calls(self, session: str, since: float) -> None:
        """Keeps only the calls of other sessions that may have written, and were at work after `since`."""
        at_work = set(filter(_may_have_written, self._active(session, since)))
        for calls in set(self._all(CALLS)) - at_work:
            _clear(calls)

    def _active(self, session: str, since: float) -> list[str]:
        return [calls for calls in self._others(session) if os.path.getmtime(calls) > since > 0]

    def _others(self, session: str) -> set[str]:
        return set(self._all(CALLS)) - {self._file(session, CALLS)}

    def _all(self, ending: str) -> list[str]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [os.path.join(self._folder, name) for name in names if name.endswith(ending)]

    def _write_turn(self, file: str, turn: bytes) -> None:
        write_atomically(file, b"%s\n%s" % (self._root.encode(errors="replace"), turn))

    def _file(self, session: str, ending: str) -> str:
        return session_files(self._folder, session) + ending


def remove(file: str) -> None:
    try:
        os.unlink(file)
    except FileNotFoundError:
        return


def _read(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            return stream.read()
    except FileNotFoundError:
        return b""


def _may_have_written(calls: str) -> bool:
    return MAY_WRITE in _read(calls)


def _paths_named(calls: str) -> set[str]:
    return set(os.fsdecode(_read(calls.removesuffix(CALLS) + PATHS)).split("\0")[:-1])


def _clear(calls: str) -> None:
    remove(calls.removesuffix(CALLS) + PATHS)
    remove(calls)
