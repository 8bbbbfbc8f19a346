"""Records the answer that a person gave on a decision's page."""

import contextlib
from functools import partial
from pathlib import Path

from msgspec import structs

from assay.judge.answers import draft_answer
from assay.judge.caller import Caller, acting_as
from assay.ledger.entry import Entry
from assay.project.root import enclosing_projects
from assay.server.page_request import PageRequest
from assay.server.pages.form import AnswerForm, Verb
from assay.server.witness.answers import answer_pushed
from assay.tasks import approve


def record_answer(request: PageRequest, origin: str, entry: Entry, verb: Verb, form: AnswerForm) -> None:
    reason = form.reason.strip()
    constraints = form.constraints
    expires = form.expires
    seen = request.param("seen").split()  # the answers that the page showed
    choice, tests = (form.choice or None, form.skipped) if verb == "approve" else (None, ())
    if origin:
        with request.acting():
            draft = structs.replace(draft_answer(verb, reason, constraints, expires), choice=choice, tests=tests)
        answer_pushed(request.team, request.project, origin, request.person, entry.id, draft, seen)
        return
    with _acting_where_decided(request, entry) as directory:
        give = approve.reject if verb == "reject" else partial(approve.approve, answer=choice, tests=tests)
        give(entry.id, directory, reason=reason, constraints=constraints, expires=expires, seen=seen)


def _acting_where_decided(request: PageRequest, entry: Entry) -> contextlib.AbstractContextManager[Path]:
    """A blocked task is answered where it is, which may be another worktree or folder of the served repository."""
    team = request.team
    folder = Path(entry.worktree, entry.project)
    served = team.project(request.project)
    for project in enclosing_projects(folder) if served.repository and folder.is_dir() else ():
        if project.root == folder and project.state == served.state:
            return acting_as(Caller(project, partial(team.ledger, request.project), request.person, is_agent=False))
    return request.acting()
