"""What stands against a case until it is answered: a tool's failure, a person's rejection, a request for a person.

Each is kept apart from the claims, so that refiling them does not shed it, and passes to any new case on the same
matter. A record holds no free text, since that can be erased from a ledger.
"""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Literal

import msgspec
from msgspec import Struct, structs

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.case_file import CaseFile
from assay.core.claims import ClaimType
from assay.core.digest import short_id
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project import git
from assay.project.root import Project

Kind = Literal["failure", "rejection", "request"]

_PREFIX = "unresolved "


class Unresolved(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Kind
    date: datetime
    project: str
    worktree: str
    base: str | None
    case: str  # in which it arose
    marks: frozenset[str]  # see `marks_of`
    agents: frozenset[str]
    paths: frozenset[str] = frozenset()  # of the change that it was about
    case_key: str = ""  # that was rejected
    # A failure
    capability: str = ""
    receipt: str = ""  # which an interrupted run has not recorded
    claim_types: tuple[ClaimType, ...] = ()
    given: str = ""  # the digest of its input
    named: dict[str, str] = {}  # the files that the input named
    tool_digest: str = ""

    @property
    def id(self) -> str:
        subject = (self.capability, self.given) if self.kind == "failure" else (self.case, self.case_key)
        return short_id((self.kind, self.project, ascii(self.worktree), subject))

    def is_in(self, project: Project) -> bool:
        """Work whose worktree has been moved or removed may go on in any."""
        return self.worktree == str(project.worktree) or not os.path.isdir(self.worktree)


def marks_of(kind: Kind, case_id: str, case: CaseFile) -> frozenset[str]:
    """Two cases are on the same matter if they share a mark: the question, or a statement that asks to proceed.

    A rejection also follows what an agent cited for `proceed`.
    """
    asking = [claim for claim in case.claims if claim.requested_action == "proceed"]
    texts = [claim.statement for claim in asking] + ([] if case.conflict == CaseFile().conflict else [case.conflict])
    marks: list[object] = [case_id, *map(_plain, texts)]
    for claim in asking if kind == "rejection" else ():
        cited = (citation.quote or citation.clause for citation in claim.evidence)
        marks += [(claim.owner_agent.casefold(), _plain(text)) for text in cited if text]
    return frozenset(short_id(ascii(mark)) for mark in marks)


def agents_of(case: CaseFile) -> frozenset[str]:
    """Those that ask to proceed."""
    return frozenset(claim.owner_agent.casefold() for claim in case.claims if claim.requested_action == "proceed")


def on_record(ledger: Ledger, project: Project) -> Iterator[Unresolved]:
    for key in ledger.state_keys(_PREFIX):
        if (found := _read(ledger, key)) and found.project == project.folder:
            yield found


def against(ledger: Ledger, project: Project, case_id: str, case: CaseFile) -> list[Unresolved]:
    """Those on the same matter, an agent's own failures here, and those on a change that is still there."""
    baseline_at = cache(lambda commit: CaseBaseline(project, git.commit_of(project.root, commit)))

    def applies(item: Unresolved) -> bool:
        is_here = item.is_in(project)
        is_own = bool(item.agents & agents_of(case))
        if item.marks & marks_of(item.kind, case_id, case) or (item.kind == "failure" and is_here and is_own):
            return True
        return bool((is_here or is_own) and item.base and any(map(baseline_at(item.base).is_edited, item.paths)))

    return sorted(filter(applies, on_record(ledger, project)), key=lambda item: item.date)


def merged(first: Unresolved | None, again: Unresolved) -> Unresolved:
    """What comes up again keeps its first base and tool."""
    if first is None:
        return again
    return structs.replace(
        first,
        date=max(first.date, again.date),
        marks=first.marks | again.marks,
        agents=first.agents | again.agents,
        paths=first.paths | again.paths,
    )


def keep(ledger: Ledger, transaction: Transaction, item: Unresolved) -> None:
    transaction.set_state(_PREFIX + item.id, merged(_read(ledger, _PREFIX + item.id), item))


def close(ledger: Ledger, transaction: Transaction, ids: Iterable[str], until: datetime) -> None:
    """Whatever arose after `until` stays open."""
    for name in ids:
        if (item := _read(ledger, _PREFIX + name)) and item.date <= until:
            transaction.drop_state(_PREFIX + name)


def base_for(items: Iterable[Unresolved], project: Project, base: str | None) -> str | None:
    """A change that has failed does not become the base by being committed, unless it was merged upstream."""
    for item in items:
        if item.kind == "failure" and item.base and item.base != base and git.commit_of(project.root, item.base):
            is_behind = base and git.ask(project.root, "merge-base", item.base, base) == base
            if not is_behind and not _is_upstream(project, base):
                base = item.base
    return base


def _is_upstream(project: Project, commit: str | None) -> bool:
    branches = (f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master"))
    return bool(commit and git.ask(project.root, "for-each-ref", "--contains", commit, *branches))


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold())) or text


def _read(ledger: Ledger, key: str) -> Unresolved | None:
    return msgspec.json.decode(stored, type=Unresolved) if (stored := ledger.state(key)) else None
