"""Judging a change, and putting frozen files back."""

from msgspec import Struct, structs

from assay.api.code.tasks import OpenTask, open_task_at, updating
from assay.api.code.verdicts import look, note_changes, rule_on
from assay.api.preconditions import refuse_under_run
from assay.api.workspace import Config, Directory, Workspace, read_config, read_settings, with_timeout, workspace_at
from assay.code_gate.acceptance import Acceptance
from assay.code_gate.affected import narrowed
from assay.code_gate.bases import note_verdict
from assay.code_gate.change import Change, NothingToJudgeError, laid_out, since_snapshot
from assay.code_gate.checks.strength import UNASKED, StrengthRequest
from assay.code_gate.checks.watch import changes_since, take_snapshot
from assay.code_gate.config import Check
from assay.code_gate.contents import read_digest
from assay.code_gate.history import LAST_ACCEPTED, TurnFiles
from assay.code_gate.pack import Pack
from assay.code_gate.tasks.restore import keeping_place, put_back
from assay.code_gate.verdict import not_run, submission
from assay.core.decision import Decision, Policy
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.judge.decide import Submission
from assay.ledger.entry import EntryKind
from assay.project import git
from assay.project.config import CONFIG_FILE, parse_config
from assay.project.process import Progress, silent
from assay.project.root import Project
from assay.project.tree import survey


class Restored(Struct, frozen=True):
    restored: tuple[str, ...]
    kept: str | None  # the folder with what they replaced


class CheckOptions(Struct, frozen=True):
    timeout: float | None = None
    asked: StrengthRequest = UNASKED
    affected: bool = False


_PLAINLY = CheckOptions()


def check(
    directory: Directory = ".",
    *,
    base: str | None = None,
    patch: bytes | None = None,
    affected: bool = False,
    timeout: float | None = None,
    strength: bool = False,
    budget: float | None = None,
    progress: Progress = silent,
) -> Decision:
    """Judge the working tree, or the text of a patch, against a base revision."""
    refuse_under_run(directory)
    options = CheckOptions(timeout, _asked(strength, budget), affected)
    with workspace_at(directory) as workspace:
        if base == LAST_ACCEPTED and patch is None:
            return _check_since_accepted(workspace, progress, options)
        with laid_out(workspace.project, base, patch) as change:
            found = _gather(workspace.project, change, progress, options)
        with workspace.transaction() as transaction:
            decision = workspace.decide(transaction, found)
        if patch is None and change.commit:
            note_verdict(workspace.project, change.commit, decision.decision is Outcome.PROCEED)
        return decision


def checking(project: Project, base: str | None) -> Submission:
    """What a check finds in the working tree, even if that has not changed. It decides nothing."""
    with laid_out(project, base, None, may_be_unchanged=True) as change:
        return _gather(project, change, silent, _PLAINLY)


def judge_since_accepted(
    workspace: Workspace, acceptance: Acceptance, progress: Progress, options: CheckOptions = _PLAINLY
) -> Decision:
    try:
        now = acceptance.store.load(acceptance.now)
        with since_snapshot(workspace.project, acceptance.store, acceptance.accepted_files(), now) as change:
            found = _gather(workspace.project, change, progress, options)
    except AssayError as error:
        # As a decision it stays in `status`, and a person can answer it.
        report = not_run(Check.INVENTORY, error.message, error.remedy)
        found = submission([report], last_policy(workspace.project), {}, (acceptance.now, acceptance.now))
    with workspace.transaction() as transaction:
        decision = workspace.decide(transaction, found)
    acceptance.note_verdict(decision)
    return decision


def last_policy(project: Project) -> Policy:
    """Who may answer a verdict that never got as far as the base's settings. The working tree's are the agent's."""
    head = git.commit_of(project.root, "HEAD")
    try:
        listed = parse_config(git.contents_at(project.root, head, CONFIG_FILE) or b"", Config).people.allowed_signers
    except AssayError:
        return Policy()
    signers = git.contents_at(project.root, head, listed) if listed else None
    return Policy(signers=signers.decode(errors="replace") if signers else None)


def _check_since_accepted(workspace: Workspace, progress: Progress, options: CheckOptions) -> Decision:
    files = TurnFiles(workspace.project)
    if files.history() is None:
        raise AssayError(f"--base {LAST_ACCEPTED}: check mode has seen no turn here", "name a revision")
    with files.exclusively():
        acceptance = Acceptance(workspace.project, workspace.ledger, files)
        if not files.has_open_turns():
            acceptance.accept_persons_edits()
        if not acceptance.waits:
            raise NothingToJudgeError("there is no change to judge: every file is accepted", "assay status")
        decision = judge_since_accepted(workspace, acceptance, progress, options)
        acceptance.save()
        return decision


def _gather(project: Project, change: Change, progress: Progress, options: CheckOptions) -> Submission:
    from assay.code_gate import check as gate

    # A base that only this machine's state names is answered on this machine, so an unsigned answer will do.
    signed_only = change.commit is not None and not change.is_held_back
    settings = read_settings(change.base.root, f"{CONFIG_FILE} at the base", signed_only=signed_only)
    if not (change.base.root / CONFIG_FILE).exists():
        read_config(change.head.root)  # it steers nothing yet, but whoever just wrote it should hear of a slip
    settings = with_timeout(settings, options.timeout)
    return gate.gather(project, change, settings, progress, options.asked, only_affected=options.affected)


def verify(
    directory: Directory = ".",
    *,
    affected: bool = False,
    timeout: float | None = None,
    strength: bool = False,
    budget: float | None = None,
    progress: Progress = silent,
) -> Decision:
    """Judge the working tree against its freeze. A pass closes the task."""
    refuse_under_run(directory)
    with open_task_at(directory) as held, look(within(_affected(held) if affected else held, timeout)) as now:
        return rule_on(held, now, now.gather(progress, asked=_asked(strength, budget)))[0]


def _affected(held: OpenTask) -> OpenTask:
    root, baseline = held.workspace.project.root, held.terms.baseline
    if baseline.commit is None:  # nothing tells what has changed
        return held
    same = {path for path, one in baseline.overlay.items() if read_digest(root, path)[0] == one.digest}
    changed = (git.changed_since(root, baseline.commit) | baseline.overlay.keys()) - same
    # A frozen file that was not committed yet is no change, unless it was amended.
    changed = (
        (changed - held.terms.seal.keys())
        | {one.path for one in held.terms.amendments}
        | {
            path
            for path in changed & held.terms.seal.keys()
            if read_digest(root, path)[0] != held.terms.seal[path].stored.digest
        }
    )
    return structs.replace(held, terms=narrowed(held.terms, changed))


def _asked(strength: bool, budget: float | None) -> StrengthRequest:
    if budget is not None and not budget > 0:
        raise AssayError(f"a budget of {budget:g} s leaves no time", "give a number of seconds above 0")
    return StrengthRequest(strength, budget)


def within(held: OpenTask, timeout: float | None) -> OpenTask:
    if timeout is None:
        return held
    parts = tuple(structs.replace(part, timeout=timeout) for part in held.terms.suite.parts)
    suite = structs.replace(held.terms.suite, timeout=timeout, parts=parts)
    return structs.replace(held, terms=structs.replace(held.terms, suite=suite))


def restore(directory: Directory = ".") -> Restored:
    """Put the frozen files back as they were sealed, keeping a copy of what they replace."""
    refuse_under_run(directory)
    with open_task_at(directory) as held:
        return put_back_all(held)


def put_back_all(held: OpenTask) -> Restored:
    project, terms = held.workspace.project, held.terms
    now = take_snapshot(survey(project.root, project.state), terms.limits.boundary(), Pack())
    changes, kept = changes_since(terms, now), keeping_place(project.state)
    put_back(project.root, changes, terms.seal, held.sealed, kept)
    restored = Restored(tuple(change.path for change in changes), str(kept) if kept.exists() else None)
    if changes:
        with updating(held.workspace, held.task) as change:
            note_changes(held, change, changes, now.seal)
            summary = f"{counted(len(changes), 'file')} put back"
            change.transaction.append(EntryKind.RESTORE, summary, restored, key=held.task.id)
    return restored
