"""The projects that a server answers for, and their ledgers."""

import contextlib
import re
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import structs

from assay.core.errors import AssayError
from assay.judge.caller import Caller, acting_as, ledger_name, name_of
from assay.ledger.entry import Author
from assay.ledger.lock import locked
from assay.ledger.store import Ledger
from assay.ledger.stores import open_ledger
from assay.project.files import private_folder
from assay.project.git import git
from assay.project.root import Directory, Project, choose_project, enclosing_projects

_PROJECTS = "server/project/"
_WITNESSED = "server/witnessed/"
_NAME = re.compile(r"[^\x00-\x1f/\\]{1,100}")

T = TypeVar("T")


class Team:
    """The project at `directory`, others with a checkout here, and any that only a token or a job names."""

    def __init__(self, directory: Directory, checkouts: Mapping[str, Directory] = {}) -> None:
        home = choose_project(enclosing_projects(Path(directory)))
        self.own = checked_name(name_of(home))
        self._folder = home.state / "server"
        self._checkouts = {self.own: home}
        home.protect_state()
        for name, place in checkouts.items():
            project = choose_project(enclosing_projects(Path(directory, place)))
            for other, known in self._checkouts.items():
                if name == other or project.state == known.state:
                    remedy = "give each its own name and repository, and leave ASSAY_HOME unset"
                    raise AssayError(f"the projects {other} and {name} would share one ledger", remedy)
            self._checkouts[checked_name(name)] = project

    @property
    def served(self) -> list[str]:
        """Those with a checkout here."""
        return list(self._checkouts)

    def projects(self) -> list[str]:
        with self.records() as records:
            named = (key.removeprefix(_PROJECTS) for key in records.state_keys(_PROJECTS))
            return list(dict.fromkeys((*self._checkouts, *named)))

    def project(self, name: str) -> Project:
        """One without a checkout gets an empty folder, which is enough for claims, sheets and witnessing."""
        if name in self._checkouts:
            return self._checkouts[name]
        home = self._folder / "projects" / _as_folder(checked_name(name))
        if not (home / "root/.git/HEAD").exists():
            private_folder(self._folder)
            (home / "root").mkdir(parents=True, exist_ok=True)
            with locked(home / "root.lock"):  # or a tool that runs there would find the server's own project above it
                git(home / "root", "init", "--quiet", "--template=")
        return Project(home / "root", None, home=home)

    def records(self) -> Ledger:
        """The server's own: tokens, sessions, and how far it has got. Its state keys start with `server/`."""
        return open_ledger(self._folder, "server")

    def ledger(self, project: str, origin: str = "") -> Ledger:
        """The project's own; or, by its origin, the copy of one that was pushed to it, which only a push may write."""
        if not origin:
            return open_ledger(self.project(project).state, ledger_name(project))
        return open_ledger(self._folder / "witnessed" / _as_folder(f"{project}/{origin}"), f"copy/{project}/{origin}")

    def origins(self, project: str) -> list[str]:
        """Of the ledgers that were pushed to it."""
        prefix = witnessed_key(project, "")
        with self.records() as records:
            return [key.removeprefix(prefix) for key in records.state_keys(prefix)]

    def seat(
        self, project: str, actor: str, *, is_agent: bool, origin: str = ""
    ) -> contextlib.AbstractContextManager[Path]:
        """Inside, the use cases of `api` act for `actor` on that project. It yields the directory to give them."""
        place = self.project(project)
        if origin:  # whose files are on another machine
            place = structs.replace(place, home=self.ledger(project, origin).folder)
        return acting_as(Caller(place, partial(self.ledger, project, origin), actor, is_agent))

    def enrol(self, project: str, actor: str) -> None:
        """Make a project known to every server of this store."""
        with self.records() as records:
            if records.state(_PROJECTS + checked_name(project)) is None:
                with records.transaction(by_the_server(actor)) as transaction:
                    transaction.set_state(_PROJECTS + project, {"format": 1})


def read_record(records: Ledger, key: str, record: type[T]) -> T | None:
    if (stored := records.state(key)) is None:
        return None
    if msgspec.json.decode(stored).get("format") != 1:
        raise AssayError(f"the server's record {key} was stored by a newer Assay", "upgrade Assay")
    return msgspec.json.decode(stored, type=record)


def witnessed_key(project: str, origin: str) -> str:
    return f"{_WITNESSED}{project}/{origin}"


def by_the_server(actor: str) -> Author:
    return Author("", "", actor)


def checked_name(project: str) -> str:
    if not _NAME.fullmatch(project) or project.strip(". ") != project:
        remedy = (
            "use up to 100 characters, with no slash, and no dot or space at an end; ASSAY_PROJECT sets this folder's"
        )
        raise AssayError(f"{project[:120]!r} will not do as a project's name", remedy)
    return project


def _as_folder(name: str) -> str:
    """Some file systems take two names that differ in case for one."""
    return sha256(name.encode()).hexdigest()[:32]
