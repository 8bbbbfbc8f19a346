"""The projects that a server answers for, and their ledgers."""

import contextlib
import re
from collections.abc import Iterator, Mapping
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
from assay.ledger.transaction import Transaction
from assay.project.files import private_folder
from assay.project.git import git
from assay.project.root import Directory, Project, choose_project, enclosing_projects

_PROJECTS = "server/project/"
_WITNESSED = "server/witnessed/"
_NAME = re.compile(r"[^\x00-\x1f/\\]{1,100}")

T = TypeVar("T")


class Team:
    """A team has the project at `directory`, others with a checkout here, and any that only a token or a job names."""

    def __init__(self, directory: Directory, checkouts: Mapping[str, Directory] = {}) -> None:
        home = choose_project(enclosing_projects(Path(directory)))
        self.default_project = checked_name(name_of(home))
        self.folder = home.state / "server"  # for the server's own files
        self._checkouts = {self.default_project: home}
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
        """The projects that have a checkout here."""
        return list(self._checkouts)

    def projects(self) -> list[str]:
        return list(dict.fromkeys((*self._checkouts, *self._names_under(_PROJECTS))))

    def project(self, name: str) -> Project:
        """A project without a checkout gets an empty folder, which is enough for claims, sheets and witnessing."""
        if name in self._checkouts:
            return self._checkouts[name]
        home = self.folder / "projects" / _as_folder(checked_name(name))
        if not (home / "root/.git/HEAD").exists():
            private_folder(self.folder)
            (home / "root").mkdir(parents=True, exist_ok=True)
            with locked(home / "root.lock"):  # or a tool that runs there would find the server's own project above it
                git(home / "root", "init", "--quiet", "--template=")
        return Project(home / "root", None, home=home)

    def server_ledger(self) -> Ledger:
        """The server's own ledger has its tokens, sessions and webhook positions.

        Its state keys start with `server/`.
        """
        return open_ledger(self.folder, "server")

    @contextlib.contextmanager
    def transaction(self, actor: str = "") -> Iterator[Transaction]:
        """Opens a transaction on the server's own ledger."""
        with self.server_ledger() as ledger, ledger.transaction(server_author(actor)) as transaction:
            yield transaction

    def load(self, key: str, record: type[T]) -> T | None:
        with self.server_ledger() as ledger:
            return read_record(ledger, key, record)

    def ledger(self, project: str, origin: str = "") -> Ledger:
        """Returns the project's own ledger, or the copy of the one pushed from `origin`.

        Only a push may write a copy.
        """
        if not origin:
            return open_ledger(self.project(project).state, ledger_name(project))
        return open_ledger(self.folder / "witnessed" / _as_folder(f"{project}/{origin}"), f"copy/{project}/{origin}")

    def origins(self, project: str) -> list[str]:
        """Returns the origins of the ledgers that were pushed to the project."""
        return self._names_under(witnessed_key(project, ""))

    def acting_for(
        self, project: str, actor: str, *, is_agent: bool, origin: str = ""
    ) -> contextlib.AbstractContextManager[Path]:
        """Inside the block, commands act for `actor` on that project. It yields the directory to give them."""
        place = self.project(project)
        if origin:  # a pushed ledger's project is on another machine
            place = structs.replace(place, home=self.ledger(project, origin).folder)
        return acting_as(Caller(place, partial(self.ledger, project, origin), actor, is_agent))

    def register(self, project: str, actor: str) -> None:
        """Makes a project known to every server that shares this store."""
        with self.server_ledger() as ledger:
            if ledger.state(_PROJECTS + checked_name(project)) is None:
                with ledger.transaction(server_author(actor)) as transaction:
                    transaction.set_state(_PROJECTS + project, {"format": 1})

    def _names_under(self, prefix: str) -> list[str]:
        with self.server_ledger() as ledger:
            return [key.removeprefix(prefix) for key in ledger.state_keys(prefix)]


def read_record(ledger: Ledger, key: str, record: type[T]) -> T | None:
    return None if (stored := ledger.state(key)) is None else decode_record(key, stored, record)


def decode_record(key: str, stored: bytes, record: type[T]) -> T:
    if msgspec.json.decode(stored).get("format") != 1:
        raise AssayError(f"the server's record {key} was stored by a newer Assay", "upgrade Assay")
    return msgspec.json.decode(stored, type=record)


def witnessed_key(project: str, origin: str) -> str:
    return f"{_WITNESSED}{project}/{origin}"


def server_author(actor: str = "") -> Author:
    return Author("", "", actor)


def checked_name(project: str) -> str:
    if not _NAME.fullmatch(project) or project.strip(". ") != project:
        remedy = (
            "use up to 100 characters, with no slash, and no dot or space at an end; ASSAY_PROJECT sets this folder's"
        )
        raise AssayError(f"{project[:120]!r} will not do as a project's name", remedy)
    return project


def _as_folder(name: str) -> str:
    """Hashes the name, because some file systems ignore case."""
    return sha256(name.encode()).hexdigest()[:32]
