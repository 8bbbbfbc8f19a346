"""With ASSAY_SERVER and ASSAY_TOKEN set, a command first fetches people's answers.

Afterwards it pushes the ledger, but only to ask a person or to settle what was asked.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Self

from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.guard.news import announce
from assay.judge.approvals import Approval
from assay.judge.checkout import checkout_of
from assay.judge.decide import decide_again
from assay.judge.workspace import workspace_at
from assay.ledger.entry import EntryKind
from assay.ledger.stores import database_url
from assay.project.root import Directory
from assay.tasks.inbox.local import read_inbox

_TIMEOUT = 4.0  # seconds, for each request
_MOST_SECONDS = 5.0  # after which no more entries are sent


class Exchange:
    """A server that cannot be reached changes no verdict. `problem` then says why, and nothing more is tried."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        is_named = all(os.environ.get(name, "").strip() for name in ("ASSAY_SERVER", "ASSAY_TOKEN"))
        self.is_on = is_named and database_url() is None  # a shared database has the entries and the answers already
        self.fetched: list[Approval] = []
        self.problem = ""

    def __enter__(self) -> Self:
        self.fetch_answers()
        return self

    def __exit__(self, *_: object) -> None:
        self.send_entries()

    def fetch_answers(self) -> list[Approval]:
        answers: list[Approval] = []
        if self.is_on and not self.problem:
            from assay.tasks.team import client

            with self._noting_a_problem(), client.connect(None, _TIMEOUT) as connection:
                answers = client.fetch(connection, self._directory).answers
        self.fetched += answers
        return answers

    def send_entries(self) -> None:
        if not self.is_on or self.problem:
            return
        from assay.tasks.team import client

        with (
            self._noting_a_problem(),
            client.connect(None, _TIMEOUT) as connection,
            workspace_at(self._directory) as workspace,
        ):
            project = workspace.project
            if not workspace.ledger.size():
                return
            inbox = read_inbox(workspace)
            if inbox.items:
                announce(str(project.state), str(project.worktree))
            checkout = checkout_of(project, ())
            job = {} if checkout.ci_user is None else {"folder": project.folder, "branch": checkout.branch}
            copy = client.copy_status(connection, workspace.ledger.head().origin, **job)
            last_answers = workspace.ledger.newest(EntryKind.APPROVAL, limit=1)  # one may take an approval back
            has_a_new_answer = any(0 < copy.size <= entry.seq for entry in last_answers)
            is_of_interest = inbox.items or copy.is_waiting or has_a_new_answer
            if is_of_interest and not copy.is_served and copy.size != workspace.ledger.size():
                client.send(connection, workspace.ledger, copy, time.monotonic() + _MOST_SECONDS)

    def with_its_answer(self, decision: Decision) -> Decision:
        """The same question may have been answered for another checkout, such as an earlier run of this CI job."""
        if decision.decision is not Outcome.ESCALATE:
            return decision
        self.send_entries()
        if not (answers := [answer for answer in self.fetch_answers() if answer.decision == decision.id]):
            return decision
        with workspace_at(self._directory) as workspace, workspace.transaction() as transaction:
            return decide_again(workspace.ledger, transaction, decision, answers)

    @contextlib.contextmanager
    def _noting_a_problem(self) -> Iterator[None]:
        try:
            yield
        except AssayError as error:
            self.problem = f"The team's server is not up to date: {error.message}"
