"""Check mode remembers which files are accepted, and which sessions are in the middle of a turn."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from assay.code_gate.accepted.commits import GitPosition
from assay.guard.check_mode import HISTORY, LOCK, project_folder
from assay.guard.sessions import Sessions
from assay.guard.state_folders import write_atomically
from assay.ledger.lock import locked
from assay.project.root import Project
from assay.project.trusted_base import Mark, set_mark

LAST_ACCEPTED = "last-accepted"  # as the base of a check
LOST = "lost"  # in the place of a snapshot's id

T = TypeVar("T")


class Raised(Struct, frozen=True, kw_only=True):
    """These findings were raised at earlier stops. An old failure is named by its test, and any other by a digest."""

    with_agent: tuple[str, ...] = ()
    with_person: tuple[str, ...] = ()
    old_failures: tuple[str, ...] = ()  # these outlast the work that they were found with


class History(Struct, frozen=True, kw_only=True):
    """The history names each snapshot by its id."""

    format: int = 1
    accepted: str
    seen: str  # the files when a hook last looked
    seen_at: float = 0
    commit: str | None = None  # HEAD when nothing was last waiting
    decision: str | None = None  # the last verdict on what is not accepted
    judged: tuple[str, str] | None = None  # the two snapshots that it compared
    proposed: str | None = None  # what an approval of it accepts
    agents_task: str | None = None  # a task that was frozen during a turn, and so speaks for nothing before it
    # Unaccepted versions that a person took away, as by a checkout, each with the accepted one. They may come back.
    shelved: dict[str, tuple[str | None, str | None]] = {}
    position: GitPosition | None = None  # when a hook last looked
    raised: Raised = Raised()
    let_go: str | None = None  # the unaccepted files with which an agent last stopped with nothing to fix
    agreed_tests: dict[str, str] = {}  # the unaccepted test files among them that later turns are held to
    session_starts: dict[str, str] = {}  # HEAD when each of the latest sessions began, or "" if there was no commit
    last_message: tuple[str, str] | None = None  # the files and the verdict of the last stop that judged statements

    @property
    def is_settled(self) -> bool:
        return self.accepted == self.seen and not self.agreed_tests


class TurnFiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = Path(project_folder(str(project.state), project.place))
        self.sessions = Sessions(str(self.folder), str(project.root))

    @contextlib.contextmanager
    def exclusively(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / LOCK):
            yield

    def history(self) -> History | None:
        try:
            # msgspec cannot decode this, since a path need not be UTF-8.
            return msgspec.convert(json.loads((self.folder / HISTORY).read_bytes()), History)
        except FileNotFoundError:
            return History(accepted=LOST, seen="") if self.sessions.has_open_turns() else None
        except (ValueError, msgspec.ValidationError):
            return History(accepted=LOST, seen="")

    def save_history(self, history: History) -> None:
        write_atomically(str(self.folder / HISTORY), json.dumps(msgspec.to_builtins(history)).encode())
        self.mark_unaccepted_work()

    def turn(self, session: str, record: type[T]) -> T | None:
        try:
            return msgspec.json.decode(self.sessions.turn(session), type=record)
        except msgspec.DecodeError:
            return None

    def save_turn(self, session: str, turn: Struct) -> None:
        self.sessions.save_turn(session, msgspec.json.encode(turn))
        self.mark_unaccepted_work()

    def end_turn(self, session: str) -> None:
        self.sessions.end_turn(session)
        self.mark_unaccepted_work()

    def mark_unaccepted_work(self) -> None:
        """While work may wait, no commit made since it began can become a base."""
        history = self.history()
        if history and (not history.is_settled or self.sessions.has_open_turns()):
            if history.commit:
                set_mark(self._project, Mark.UNACCEPTED, history.commit)
        else:
            set_mark(self._project, Mark.UNACCEPTED, None)
