"""The inbox of a checkout's own ledger, for commands and hooks."""

import contextlib
from collections.abc import Iterator
from functools import cached_property

from assay.code_gate.accepted.history import TurnFiles
from assay.core.claims import TESTS_PASS
from assay.core.errors import StorageError
from assay.judge.checkout import PATCH
from assay.judge.decide import StoredDecision, failed_receipts
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.project import git
from assay.tasks import waiting
from assay.tasks.inbox.item import InboxItem
from assay.tasks.inbox.records import key_of
from assay.tasks.inbox.rules import INBOX_RULES
from assay.tasks.inbox.sqlite import SqliteInboxTable
from assay.tasks.inbox.stored import InboxPage, StoredInbox

MOST_LISTED = 100
_MOST_ANSWERED = 20
_STEP = 5000  # entries


def read_inbox(workspace: Workspace, most: int = MOST_LISTED) -> InboxPage:
    """First puts on record that a verdict no longer waits, if its change is gone or was approved elsewhere."""
    if not workspace.ledger.exists():
        return InboxPage([], 1, {}, [])
    inbox = _read(workspace, most)
    with contextlib.suppress(StorageError, git.GitError):  # a sandbox may let nothing be written
        if ended := list(_SettledVerdicts(workspace).among(inbox)):
            with workspace.transaction() as transaction:
                for key, wait in ended:
                    waiting.record_wait(transaction, wait, key)
            return _read(workspace, most)
    return inbox


def is_here(item: InboxItem, workspace: Workspace) -> bool:
    """Says whether it is about the work that is checked out in this folder."""
    project = workspace.project
    branch = project.repository.branch() if project.repository else ""
    is_on_the_branch = item.is_from_ci or item.branch in ("", branch)
    return (item.worktree, item.folder) == (str(project.worktree), project.folder) and is_on_the_branch


def leave_waiting(workspace: Workspace, decision_id: str) -> None:
    """Puts a verdict on the list when the agent stops with it unaccepted, unless it is there already."""
    stored = workspace.stored_decision(decision_id)
    key = stored.decision.case_key
    waits = (entry.read(waiting.Wait) for entry in workspace.ledger.newest(EntryKind.WAIT, key))
    if not next((wait.waits for wait in waits if wait.decision == decision_id), waiting.needs_a_person(stored)):
        with workspace.transaction() as transaction:
            waiting.record_wait(transaction, waiting.Wait(decision_id, True, "the agent has stopped"), key)


def _read(workspace: Workspace, most: int) -> InboxPage:
    path = workspace.project.state / "inbox" / f"{key_of(workspace.ledger.name, str(INBOX_RULES))}.db"
    try:
        return _read_through(SqliteInboxTable(path), workspace, most)
    except StorageError:  # the table only saves time
        return _read_through(SqliteInboxTable(path, in_memory=True), workspace, most)


def _read_through(table: SqliteInboxTable, workspace: Workspace, most: int) -> InboxPage:
    ledger = workspace.ledger
    head = ledger.head()
    with contextlib.closing(table):
        inbox = StoredInbox(table, lambda _: contextlib.nullcontext(ledger))
        read = -1
        while read != (read := inbox.catch_up("", ledger, head, _STEP, in_part=True)):
            pass
        return inbox.page([""], 1, most, _MOST_ANSWERED)


class _SettledVerdicts:
    """Only git and the answers to other decisions show these, so the entries of the verdict's own case do not."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._project = workspace.project

    def among(self, inbox: InboxPage) -> Iterator[tuple[str, waiting.Wait]]:
        """Yields each one's case key, with why its wait is over."""
        for item in inbox.items:
            is_ours = (item.worktree, item.folder) == (str(self._project.worktree), self._project.folder)
            stored = self._workspace.stored_decision(item.id) if is_ours and not item.is_from_ci else None
            if stored and waiting.topic_of(stored) == TESTS_PASS and (why := self._why(item, stored)):
                yield stored.decision.case_key, waiting.Wait(item.id, False, why)

    def _why(self, item: InboxItem, stored: StoredDecision) -> str:
        if not waiting.is_a_change(stored):
            return ""
        failed = failed_receipts(self._workspace.ledger, stored)
        findings = [finding for receipt in failed for finding in receipt.findings]
        is_checked_out = is_here(item, self._workspace)
        if item.branch and not item.branch.startswith(PATCH) and not is_checked_out and item.branch not in self._tips:
            return "its branch is gone"
        if stored.checkout.uncommitted_on and stored.checkout.uncommitted_on == self._tips.get(item.branch):
            paths = {finding.path for finding in findings if finding.path}
            if not (is_checked_out and git.count_uncommitted(self._project.root, paths)):
                return "its change was never committed to that branch, and is no longer there"
        if stored.is_a_turn and is_checked_out and (turns := TurnFiles(self._project).history()) and turns.is_settled:
            return "every file is accepted"
        if findings and waiting.asks_only_about_findings(stored, failed):
            from assay.code_gate.approved_findings import EarlierAnswers  # it loads a parser

            accepted = EarlierAnswers.read(self._workspace.ledger, item.folder).accepted_keys(stored.policy)
            if all(finding.key in accepted for finding in findings):
                return "its findings were approved in another decision"
        return ""

    @cached_property
    def _tips(self) -> dict[str, str]:
        return git.branch_tips(self._project.root) if self._project.repository else {}
