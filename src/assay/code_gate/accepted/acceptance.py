"""In check mode, files become accepted when a verdict passes, or a person approves one or edits between turns.

So does what a checkout, pull, rebase or merge brings from other people's commits. Nothing else that an agent does
accepts them: not a commit, a new session, or an edit of assay.toml.
"""

import contextlib
import shutil
import time
from collections.abc import Collection
from datetime import UTC, datetime

from msgspec import structs

from assay.code_gate.accepted import snapshot_format
from assay.code_gate.accepted.arrivals import Arrivals
from assay.code_gate.accepted.commits import left_behind, move_since, position_of, without_accepted
from assay.code_gate.accepted.history import History, Raised, TurnFiles
from assay.code_gate.accepted.snapshots import Files, LostBaseError, SnapshotStore
from assay.code_gate.files.languages import is_prose
from assay.core.arbiter import arbitrate
from assay.core.decision import Decision
from assay.core.evidence import EvidenceKind
from assay.core.outcome import Outcome
from assay.guard.boundary import Boundary, Role
from assay.guard.check_mode import LOCK, MAX_SESSIONS
from assay.judge.approvals import answers_to
from assay.judge.decide import Submission, read_stored_decision
from assay.judge.workspace import Workspace
from assay.ledger.store import Ledger
from assay.project import git
from assay.project.tree import differing

_NOTHING_WAITS = dict.fromkeys(("decision", "judged", "proposed", "let_go"))


class Acceptance:
    """Use it under the lock of `files`, and `save` it at the end."""

    def __init__(self, workspace: Workspace, files: TurnFiles, *, trust_working_tree: bool = False) -> None:
        """A project with no history starts from HEAD, unless its working tree is known to be a person's."""
        project = workspace.project
        self.workspace = workspace
        self.files = files
        self.store = SnapshotStore(project, files.folder / snapshot_format.FOLDER)
        self._take_snapshot()
        if (history := files.history()) is None:
            first = self.now if trust_working_tree else self.store.save(self.store.as_committed(self._now))
            history = History(accepted=first, seen=first, commit=git.commit_of(project.root, "HEAD"))
        self.history = history
        self.passed: Decision | None = None  # the verdict that has accepted the files as they are now
        self._accepted_commits: list[str] = []
        self.left_unjudged: list[str] = []  # commits that the agent made and then left, by a checkout
        if history.proposed and history.decision and is_approved(workspace.ledger, history.decision):
            self._update(accepted=history.proposed, agreed_tests={}, **_NOTHING_WAITS)

    def _take_snapshot(self) -> None:
        self.survey = self.store.take()
        self._now = self.survey.files
        self.now = self.store.save(self._now)

    @property
    def has_unaccepted_changes(self) -> bool:
        return self.now != self.history.accepted or bool(self.history.agreed_tests)

    def accepted_files(self) -> Files:
        return self.store.load(self.history.accepted)

    def accept(self) -> None:
        self._update(accepted=self.now, agreed_tests={})

    def decide(self, submission: Submission) -> Decision:
        """Records the verdict on the files as they are now. A pass accepts them."""
        with self.workspace.transaction() as transaction:
            decision = self.workspace.decide(transaction, structs.replace(submission, is_a_turn=True))
        if decision.decision is Outcome.PROCEED:
            self.passed = decision
            self.accept()
        else:
            self._update(decision=decision.id, judged=(self.history.accepted, self.now), proposed=self.now)
            self._take_snapshot()  # what the run itself changed is no person's edit
        return decision

    def decide_on_words(self, submission: Submission) -> Decision:
        """Records the verdict on a message about files that are all accepted. They stay so, whatever it is."""
        with self.workspace.transaction() as transaction:
            decision = self.workspace.decide(transaction, structs.replace(submission, is_a_turn=True))
        self.note_message(decision)
        return decision

    def note_handover(self, decision: Decision) -> None:
        """An answer to the agent's question accepts none of its files."""
        self._update(decision=decision.id, judged=None, proposed=None)

    def note_agents_task(self, task: str) -> None:
        self._update(agents_task=task)

    def note_session(self, session: str) -> None:
        """A later message may speak of all that the session has done since."""
        starts = self.history.session_starts
        if session not in starts:
            head = git.commit_of(self.workspace.project.root, "HEAD") or ""
            self._update(session_starts=dict([*starts.items(), (session, head)][-MAX_SESSIONS:]))

    def note_message(self, decision: Decision) -> None:
        self._update(last_message=(self.now, decision.id))

    def note_raised(self, raised: Raised) -> None:
        self._update(raised=raised)

    def note_rejection(self) -> None:
        """What the verdict found goes back to the agent, which is free to take out the rejected tests."""
        self._update(raised=Raised(old_failures=self.history.raised.old_failures), let_go=None, agreed_tests={})

    def let_go(self, *, holds_tests: bool, disputed: Collection[str]) -> None:
        """The agent stops with nothing to fix, but its files are not accepted.

        With `holds_tests`, later turns are held to its test files as they are now, except the `disputed` ones.
        """
        agreed = self.history.agreed_tests
        if holds_tests and all(disputed):  # a finding that names no file may be about any of them
            paths = differing(self.accepted_files(), self._now).difference(disputed)
            agreed = agreed | {path: self._now[path] for path in paths & self._now.keys() if _is_a_test(path)}
        self._update(let_go=self.now, agreed_tests=agreed)

    def has_changed_only(self, paths: set[str]) -> bool:
        """Says whether there is unaccepted work, and all of it is in these files."""
        try:
            changed = differing(self.accepted_files() | self.history.agreed_tests, self._now) if paths else set()
        except LostBaseError:
            return False
        return bool(changed) and changed <= paths

    def has_changed_only_tests(self) -> bool:
        """Says whether every change beside tests was there when the agent was last let go."""
        if self.history.let_go is None:
            return False
        paths = differing(self.store.load(self.history.let_go), self._now)
        return all(_is_a_test(path) or is_prose(path) for path in paths)

    def accept_persons_edits(self) -> None:
        """Accepts what changed since a hook last looked. What was unaccepted before stays so."""
        with contextlib.suppress(LostBaseError):  # the next stop says so
            self._accept_edits(self._now)

    def accept_arrivals(self) -> None:
        """Accepts what a checkout, pull, rebase or merge has brought since a hook last looked."""
        root = self.workspace.project.root
        # If git or a snapshot cannot tell, nothing is accepted, and all of it is judged.
        with contextlib.suppress(LostBaseError, git.GitError):
            if not (self.history.position and (move := move_since(root, self.history.position))):
                return
            self._update(position=move.after)
            arrivals = Arrivals(root, self.store, move)
            self._accepted_commits = arrivals.left_with_only(self.accepted_files())
            self.left_unjudged = [commit for commit in left_behind(root, move) if commit not in self._accepted_commits]
            self._accept_edits(arrivals.applied_to(self.store.load(self.history.seen), self._now))

    def save(self) -> None:
        root = self.workspace.project.root
        position = position_of(root, self.history.position.own if self.history.position else {})
        if not self.has_unaccepted_changes:
            raised = Raised(old_failures=self.history.raised.old_failures)
            self._update(commit=position and position.head, raised=raised, **_NOTHING_WAITS)
            self._accepted_commits += [position.head] if position else []
        position = position and without_accepted(root, position, self._accepted_commits)
        self._update(seen=self.now, seen_at=time.time(), position=position)
        history = self.history
        self.files.save_history(history)
        snapshots = {name for name in (history.accepted, history.seen, history.proposed, history.let_go) if name}
        shelved = (accepted for _, accepted in history.shelved.values() if accepted)
        self.store.forget_all_but(snapshots, (*shelved, *history.agreed_tests.values()))

    def forget(self) -> None:
        """Removes the history, once check mode is off."""
        for path in self.files.folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != LOCK:
                path.unlink()
        self.files.mark_unaccepted_work()

    def _accept_edits(self, edited: Files) -> None:
        """The files that a hook last saw were `edited`, and not by an agent."""
        history = self.history
        if (name := self.store.save(edited)) == history.seen:
            return
        seen = self.store.load(history.seen)
        accepted, shelved = self._with_edits(self.accepted_files(), seen, edited)
        agreed = self._with_edits(self.accepted_files() | history.agreed_tests, seen, edited)[0]
        waiting = {
            field: self.store.save(self._with_edits(self.store.load(snapshot), seen, edited)[0])
            for field, snapshot in (("proposed", history.proposed), ("let_go", history.let_go))
            if snapshot
        }
        agreed = {path: entry for path, entry in agreed.items() - accepted.items() if path in history.agreed_tests}
        self._update(accepted=self.store.save(accepted), seen=name, shelved=shelved, agreed_tests=agreed, **waiting)

    def _with_edits(
        self, files: Files, seen: Files, edited: Files
    ) -> tuple[Files, dict[str, tuple[str | None, str | None]]]:
        shelved = dict(self.history.shelved)
        for path in differing(seen, edited):
            accepted = files.pop(path, None)
            old = seen.get(path)
            new = edited.get(path)
            if accepted != old:
                shelved[path] = (old, accepted)
                new = self.store.merged(path, accepted, old, new) if accepted and old and new else new
            elif path in shelved and shelved[path][0] == new:
                new = shelved.pop(path)[1]
            if new:
                files[path] = new
        return files, shelved

    def _update(self, **changes: object) -> None:
        self.history = structs.replace(self.history, **changes)


def is_approved(ledger: Ledger, decision: str) -> bool:
    if not ledger.has(decision):
        return False
    ruling = read_stored_decision(ledger.get(decision))
    if not (answers := list(answers_to(ledger, ruling.case.key, ruling.policy))):
        return False
    evidence = (*(item for item in ruling.evidence if item.kind is not EvidenceKind.ANSWER), *answers)
    return arbitrate(ruling.case, evidence, ruling.policy, datetime.now(UTC)).decision is Outcome.PROCEED


def _is_a_test(path: str) -> bool:
    return Boundary().role(path) is Role.TEST
