"""For whom a use case runs, and on what. A command takes that from its process; a server sets it for each request."""

import contextlib
import getpass
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError, RefusedError
from assay.ledger.store import Ledger
from assay.ledger.stores import open_ledger
from assay.project.root import Project, enclosing_projects


class Caller(Struct, frozen=True):
    project: Project
    ledger: Callable[[], Ledger]
    actor: str
    is_agent: bool


_CALLER: ContextVar[Caller | None] = ContextVar("seat", default=None)


@contextlib.contextmanager
def acting_as(seat: Caller) -> Iterator[Path]:
    """Inside, every use case works on the seat's project and ledger, whichever directory it is given."""
    before = _CALLER.set(seat)
    try:
        yield seat.project.root
    finally:
        _CALLER.reset(before)


def projects_at(directory: str | os.PathLike[str]) -> list[Project]:
    return [seat.project] if (seat := _CALLER.get()) else enclosing_projects(Path(directory))


def ledger_of(project: Project) -> Ledger:
    return seat.ledger() if (seat := _CALLER.get()) else open_ledger(project.state, ledger_name(name_of(project)))


def name_of(project: Project) -> str:
    """What a team calls it. Like its ledger, the name is the same in all of a repository's worktrees and folders."""
    return os.environ.get("ASSAY_PROJECT", "").strip() or project.name


def ledger_name(project: str) -> str:
    return f"project/{project}"


def actor() -> str:
    """Who is at the keyboard, by their own account. Only a signature or a token proves it."""
    if seat := _CALLER.get():
        return seat.actor
    with contextlib.suppress(KeyError, OSError):
        return os.environ.get("ASSAY_ACTOR") or getpass.getuser()
    return "unknown"


def fixed_agent() -> str | None:
    """Whoever started an agent, or gave it a token, may have fixed its name."""
    if seat := _CALLER.get():
        return seat.actor if seat.is_agent else None
    return os.environ.get("ASSAY_AGENT")


def require_a_person(action: str) -> None:
    if agent := fixed_agent():
        raise RefusedError(
            f"only a person may {action}, and this is the agent {agent}", "tell a person what waits, and end your turn"
        )


def calling_agent(agent: str | None) -> str:
    """Returns the name of the agent that is calling. A fixed name cannot be overridden."""
    fixed = fixed_agent()
    if fixed and agent and agent != fixed:
        raise RefusedError(
            f"this is {fixed}, which cannot act as {agent}",
            "each agent files its own claims: assay case open, then case add",
        )
    if not (name := (fixed or agent or "").strip()):
        raise AssayError("say which agent this is", "add --agent NAME")
    return name
