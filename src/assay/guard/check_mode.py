"""Tells a hook what it must know of check mode, without a TOML parser.

In the state folder, `turns/PROJECT/` has a project's history, and a file for each session whose turn is open there.
Beside that file a hook notes each tool call, and the paths that it would write.
"""

import os
import zlib

from assay.guard.effects import text_of
from assay.guard.marker import is_within
from assay.guard.state_folders import StateFolder

FIRED = "fired"  # starts the name of a file in the state folder, which is touched whenever a hook runs
HISTORY = "history"
LOCK = "lock"
HANDOVER = "excuse"  # a file with the decision by which the agent has handed its turn to a person
MAX_SESSIONS = 50  # whose starts the history remembers
TURN = ".turn"
CALLS = ".calls"
PATHS = ".paths"
READS = b"r"
MAY_WRITE = b"w"


class CheckModeProject:
    """A project in check mode, as one session sees it."""

    def __init__(self, root: str, state: str, place: str, session: str) -> None:
        self.root = root
        self.state = state
        self.place = place
        self.folder = project_folder(state, place)
        self._files = session_files(self.folder, session)

    @property
    def is_open(self) -> bool:
        return os.path.exists(self._files + TURN)

    def note_call(self, may_write: bool, paths: set[str]) -> None:
        with open(self._files + CALLS, "ab") as file:
            file.write(MAY_WRITE if may_write else READS)
        if inside := [os.path.relpath(path, self.root) for path in paths if is_within(path, self.root)]:
            with open(self._files + PATHS, "ab") as file:
                file.write(b"".join(os.fsencode(path.replace(os.sep, "/")) + b"\0" for path in inside))


def check_mode_project_above(folder: str, state_folder: StateFolder, session: str) -> CheckModeProject | None:
    """A project with a history stays in check mode, whatever an agent does to its assay.toml."""
    while is_within(folder, state_folder.top):
        place = state_folder.place_of(folder)
        if os.path.exists(os.path.join(project_folder(state_folder.state, place), HISTORY)) or config_sets_check_mode(
            folder
        ):
            return CheckModeProject(folder, state_folder.state, place, session)
        if folder == (folder := os.path.dirname(folder)):
            break
    return None


def open_turns(state: str, session: str) -> list[str]:
    """Returns the root of each project in which this session's turn is open. The file's first line names it."""
    turns = os.path.join(state, "turns")
    names = sorted(os.listdir(turns)) if os.path.isdir(turns) else []
    files = (session_files(os.path.join(turns, name), session) + TURN for name in names)
    return [root for file in files if (root := (text_of(file) or "").partition("\n")[0])]


def project_folder(state: str, place: str) -> str:
    return os.path.join(state, "turns", _short_hash(place))


def session_files(folder: str, session: str) -> str:
    """Returns the path of a session's files, without the ending `TURN`, `CALLS` or `PATHS`."""
    return os.path.join(folder, _short_hash(session))


def config_sets_check_mode(folder: str) -> bool:
    config = text_of(os.path.join(folder, "assay.toml")) or ""
    lines = ("".join(line.partition("#")[0].replace("'", '"').split()) for line in config.splitlines())
    return any('mode="check"' in line for line in lines)


def _short_hash(name: str) -> str:
    return f"{zlib.crc32(ascii(name).encode()):08x}"
