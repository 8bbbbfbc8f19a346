"""The caller's identity and project. A command takes them from its process, and a server sets them per request."""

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


_CALLER: ContextVar[Caller | None] = ContextVar("caller", default=None)


@contextlib.contextmanager
def acting_as(caller: Caller) -> Iterator[Path]:
    """Inside the block, every command works on the caller's project and ledger, whichever directory it is given."""
    token = _CALLER.set(caller)
    try:
        yield caller.project.root
    finally:
        _CALLER.reset(token)


def projects_at(directory: str | os.PathLike[str]) -> list[Project]:
    return [caller.project] if (caller := _CALLER.get()) else enclosing_projects(Path(directory))


def ledger_of(project: Project) -> Ledger:
    return caller.ledger() if (caller := _CALLER.get()) else open_ledger(project.state, ledger_name(name_of(project)))


def name_of(project: Project) -> str:
    """Returns the team's name for the project, which is the same in all of a repository's worktrees and folders."""
    return os.environ.get("ASSAY_PROJECT", "").strip() or project.name


def ledger_name(project: str) -> str:
    return f"project/{project}"


def actor() -> str:
    """Returns the name that the caller gives for itself. Only a signature or a token proves it."""
    if caller := _CALLER.get():
        return caller.actor
    with contextlib.suppress(KeyError, OSError):
        return os.environ.get("ASSAY_ACTOR") or getpass.getuser()
    return "unknown"


def fixed_agent() -> str | None:
    """Returns the agent's name if its start or its token fixed one."""
    if caller := _CALLER.get():
        return caller.actor if caller.is_agent else None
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
