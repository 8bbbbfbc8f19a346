"""Recording the answer that a person gave on a page."""

import contextlib
from functools import partial
from pathlib import Path

from msgspec import structs

from assay.judge.answers import draft_answer
from assay.judge.caller import Caller, acting_as
from assay.ledger.entry import Entry
from assay.project.root import enclosing_projects
from assay.server.page_request import Visit
from assay.server.pages.form import Typed, Verb
from assay.server.witness.copies import answer_pushed
from assay.tasks import approve


def record(visit: Visit, origin: str, entry: Entry, verb: Verb, typed: Typed) -> None:
    reason = typed.reason.strip()
    constraints = typed.constraints
    expires = typed.expires
    choice, tests = (typed.choice or None, typed.skipped) if verb == "approve" else (None, ())
    if origin:
        with visit.seat():
            draft = structs.replace(draft_answer(verb, reason, constraints, expires), choice=choice, tests=tests)
        answer_pushed(visit.site.team, visit.project, origin, visit.person, entry.id, draft)
        return
    with _seat_beside(visit, entry) as directory:
        give = approve.reject if verb == "reject" else partial(approve.approve, answer=choice, tests=tests)
        give(entry.id, directory, reason=reason, constraints=constraints, expires=expires)


def _seat_beside(visit: Visit, entry: Entry) -> contextlib.AbstractContextManager[Path]:
    """A blocked task is answered where it is, which may be another worktree or folder of the served repository."""
    team = visit.site.team
    folder = Path(entry.worktree, entry.project)
    served = team.project(visit.project)
    for there in enclosing_projects(folder) if served.repository and folder.is_dir() else ():
        if there.root == folder and there.state == served.state:
            return acting_as(Caller(there, partial(team.ledger, visit.project), visit.person, is_agent=False))
    return visit.seat()
