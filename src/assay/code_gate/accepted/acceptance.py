"""In check mode, files become accepted when a verdict passes, or a person approves one or edits between turns.

Nothing that an agent does accepts them: not a commit, a new session, or an edit of assay.toml.
"""

import contextlib
import shutil
import time
from datetime import UTC, datetime

from msgspec import structs

from assay.code_gate.accepted.history import History, TurnFiles
from assay.code_gate.accepted.snapshots import Files, LostBaseError, SnapshotStore
from assay.core.arbiter import arbitrate
from assay.core.decision import Decision
from assay.core.evidence import EvidenceKind
from assay.core.outcome import Outcome
from assay.judge.approvals import answers_to
from assay.judge.decide import Submission, read_stored_decision
from assay.judge.workspace import Workspace
from assay.ledger.store import Ledger
from assay.project import git
from assay.project.tree import differing


class Acceptance:
    """Use it under the lock of `files`, and `save` it at the end."""

    def __init__(self, workspace: Workspace, files: TurnFiles, *, trust_working_tree: bool = False) -> None:
        """A project with no history starts from HEAD, unless its working tree is known to be a person's."""
        project = workspace.project
        self.workspace = workspace
        self.files = files
        self.store = SnapshotStore(project, files.folder / "snapshots")
        self._take_snapshot()
        if (history := files.history()) is None:
            first = self.now if trust_working_tree else self.store.save(self.store.as_committed(self._now))
            history = History(accepted=first, seen=first, commit=git.commit_of(project.root, "HEAD"))
        self.history = history
        if history.proposed and history.decision and is_approved(workspace.ledger, history.decision):
            self._update(accepted=history.proposed, decision=None, judged=None, proposed=None)

    def _take_snapshot(self) -> None:
        self._now = self.store.take()
        self.now = self.store.save(self._now)

    @property
    def has_unaccepted_changes(self) -> bool:
        return self.now != self.history.accepted

    def accepted_files(self) -> Files:
        return self.store.load(self.history.accepted)

    def accept(self) -> None:
        self._update(accepted=self.now)

    def decide(self, submission: Submission) -> Decision:
        """Records the verdict on the files as they are now. A pass accepts them."""
        with self.workspace.transaction() as transaction:
            decision = self.workspace.decide(transaction, submission)
        if decision.decision is Outcome.PROCEED:
            self.accept()
        else:
            self._update(decision=decision.id, judged=(self.history.accepted, self.now), proposed=self.now)
            self._take_snapshot()  # what the run itself changed is no person's edit
        return decision

    def note_handover(self, decision: Decision) -> None:
        """An answer to the agent's question accepts none of its files."""
        self._update(decision=decision.id, judged=None, proposed=None)

    def note_agents_task(self, task: str) -> None:
        self._update(agents_task=task)

    def accept_persons_edits(self) -> None:
        """Accepts what changed since a hook last looked. What was unaccepted before stays so."""
        if self.now == self.history.seen:
            return
        with contextlib.suppress(LostBaseError):  # the next stop says so
            accepted, shelved = self._with_edits(self.history.accepted)
            proposed = self.history.proposed and self._with_edits(self.history.proposed)[0]
            self._update(accepted=accepted, proposed=proposed, shelved=shelved)

    def save(self) -> None:
        self._update(seen=self.now, seen_at=time.time())
        if not self.has_unaccepted_changes:
            head = git.commit_of(self.workspace.project.root, "HEAD")
            self._update(commit=head, decision=None, judged=None, proposed=None)
        history = self.history
        self.files.save_history(history)
        snapshots = {name for name in (history.accepted, history.seen, history.proposed) if name}
        self.store.forget_all_but(snapshots, (accepted for _, accepted in history.shelved.values() if accepted))

    def forget(self) -> None:
        """Removes the history, once check mode is off."""
        for path in self.files.folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != "lock":
                path.unlink()
        self.files.mark_unaccepted_work()

    def _with_edits(self, snapshot: str) -> tuple[str, dict[str, tuple[str | None, str | None]]]:
        files = self.store.load(snapshot)
        seen = self.store.load(self.history.seen)
        shelved = dict(self.history.shelved)
        for path in differing(seen, self._now):
            accepted = files.pop(path, None)
            old = seen.get(path)
            new = self._now.get(path)
            if accepted != old:
                shelved[path] = (old, accepted)
                new = self.store.merged(path, accepted, old, new) if accepted and old and new else new
            elif path in shelved and shelved[path][0] == new:
                new = shelved.pop(path)[1]
            if new:
                files[path] = new
        return self.store.save(files), shelved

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
