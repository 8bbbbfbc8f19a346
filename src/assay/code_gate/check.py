"""`assay check` judges a change with no freeze. The base revision is the trusted side, and tests may change."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256

from msgspec import Struct, structs

from assay.code_gate.accepted.acceptance import Acceptance
from assay.code_gate.accepted.agreed_tests import with_altered_tests
from assay.code_gate.accepted.history import LAST_ACCEPTED, TurnFiles
from assay.code_gate.approved_findings import EarlierAnswers, with_earlier_answers, with_finding_keys
from assay.code_gate.base_run import add_base_comparison, run_base
from assay.code_gate.change import Change, NothingToJudgeError, change_since_revision, change_since_snapshot
from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.checkers.background import start_checkers
from assay.code_gate.checkers.plan import plan_checkers
from assay.code_gate.config import CodeConfig, Settings, with_timeout
from assay.code_gate.examination import StrengthRequest, examine_change
from assay.code_gate.files.contents import Contents
from assay.code_gate.files.pack import Pack
from assay.code_gate.message.claims import with_statements
from assay.code_gate.message.message import Message, statements_in
from assay.code_gate.requirements import nothing_required, required_by_the_base
from assay.code_gate.reuse.session import Reuse, StaleResultsError
from assay.code_gate.reuse.store import Store
from assay.code_gate.signed_changes import with_sign_offs
from assay.code_gate.trusted.watch import Sides, seal_files
from assay.code_gate.verdict import build_submission, judge_message, run_checks, with_scope
from assay.core.claims import BASE
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.core.evidence import ToolStatus
from assay.core.outcome import Outcome
from assay.guard.supervision import refuse_under_run
from assay.judge.checkout import PATCH, Checkout
from assay.judge.config import committed_policy
from assay.judge.constraints import Scope
from assay.judge.decide import Submission
from assay.judge.workspace import Workspace, workspace_at
from assay.project.config import CONFIG_FILE, read_config
from assay.project.process import Progress, silent
from assay.project.root import Directory
from assay.project.tree import survey
from assay.project.trusted_base import hold_base_if_refused

_SHOW_AN_HONEST_RUN = ("inventory", "canary", "probe", "scan")


class CheckOptions(Struct, frozen=True, kw_only=True):
    progress: Progress = silent
    timeout: float | None = None
    strength: StrengthRequest = StrengthRequest()
    affected: bool = False
    is_a_stop: bool = False  # as with `affected`, tests that the change cannot reach are left out
    arrived: float | None = None  # when the stop came; a passing run of the same files that ended later is shared
    reuses_results: bool = False  # without it, every test runs on both sides
    refuses_old_failures: bool = False  # whatever the settings say
    follows_requirements: bool = True  # those of `[[require]]`
    message: Message = Message()


def check(
    directory: Directory = ".",
    *,
    base: str | None = None,
    patch: bytes | None = None,
    message: str | None = None,
    affected: bool = False,
    timeout: float | None = None,
    strength: bool = False,
    budget: float | None = None,
    progress: Progress = silent,
) -> Decision:
    """Judges the working tree, or the text of a patch, against a base revision, and what `message` says of it."""
    refuse_under_run(directory)
    request = StrengthRequest(strength, budget)
    with workspace_at(directory) as workspace:
        # HEAD is no start of the work: the message may speak of what is committed already.
        said = Message(statements=statements_in(message), has_a_named_base=base not in (None, "HEAD"))
        options = CheckOptions(progress=progress, timeout=timeout, strength=request, affected=affected, message=said)
        if base == LAST_ACCEPTED and patch is None:
            return _check_since_accepted(workspace, options)

        def gather(options: CheckOptions) -> Submission:
            may_be_unchanged = bool(said.statements)
            with change_since_revision(workspace.project, base, patch, may_be_unchanged) as change:
                return gather_evidence(workspace, change, options)

        evidence = _reusing_results(gather, options)
        if patch is not None:
            evidence = structs.replace(evidence, checkout=Checkout(branch=PATCH + sha256(patch).hexdigest()[:8]))
        with workspace.transaction() as transaction:
            decision = workspace.decide(transaction, evidence)
        if patch is None:
            hold_base_if_refused(workspace.project, evidence.case.context[BASE], decision.decision is Outcome.PROCEED)
        return decision


def _reusing_results(gather: Callable[[CheckOptions], Submission], options: CheckOptions) -> Submission:
    try:
        return gather(structs.replace(options, reuses_results=True))
    except StaleResultsError:
        return gather(options)


def gather_evidence(workspace: Workspace, change: Change, options: CheckOptions) -> Submission:
    """Runs the base, then the change, then each check. It decides nothing."""
    project = workspace.project
    answers = EarlierAnswers.read(workspace.ledger, project.folder)
    settings = with_timeout(_settings_at_the_base(change), options.timeout)
    if options.refuses_old_failures:
        settings = structs.replace(settings, tests=structs.replace(settings.tests, old_failures="refuse"))
    if change.head.is_copy:
        change.paths()  # caches them, because the patched copy is deleted before a path rule asks
    if change.is_held_back:
        options.progress(f"the base stays at {change.name}, because work since then was refused or is not accepted yet")
    planned = plan_checkers(project, change, settings)
    add_required = required_by_the_base(project, change) if options.follows_requirements else nothing_required
    store = Store.of(project, is_a_stop=options.is_a_stop) if options.reuses_results else Store(None)
    reuse = Reuse(
        project,
        store,
        selects=options.reuses_results and (options.affected or options.is_a_stop),
        shares_since=options.arrived,
    )
    scratch = change.base.top.parent
    with (
        start_checkers(planned) as checkers,
        Pack(scratch / "base.pack") as base_pack,
        Pack(scratch / "head.pack") as head_pack,
    ):
        only_for = change.paths() if options.affected else None
        terms, base_run, boundary = run_base(project, change, settings, base_pack, options.progress, only_for, reuse)
        now = seal_files(survey(change.head.root, project.state), terms.boundary_rules.boundary(), head_pack)
        contents = Contents(now.tree, now.wholly_frozen, change.visible)
        sides = Sides(project, terms, base_pack, now)
        examination = examine_change(sides, change.head, contents, options.progress, change.base.root, reuse.run_change)
        reuse.confirm_base()
        examination = add_base_comparison(examination, change, settings, base_run, boundary, reuse)
        reports = run_checks(structs.replace(examination, strength=options.strength, checkers=checkers))
        if all(reports[name].status is not ToolStatus.FAIL for name in _SHOW_AN_HONEST_RUN if name in reports):
            reuse.keep_change([edit.path for edit in examination.disturbances])
        reports = add_required(reports, options.progress)
        reports = with_finding_keys(with_sign_offs(reports, examination), examination)
        statements = judge_message(options.message, structs.replace(examination, checkers=checkers), reports)
    given = {"command": terms.suite.shown, "against": f"base {change.name}"}
    evidence = build_submission(reports, terms.policy, given, examination.contents)
    evidence = with_statements(with_earlier_answers(evidence, answers), statements)
    if change.commit:
        evidence = structs.replace(evidence, case=structs.replace(evidence.case, context={BASE: change.commit}))
    return with_scope(evidence, Scope(project.folder, change.paths), terms.triggers)


def judge_since_accepted(acceptance: Acceptance, options: CheckOptions) -> Decision:
    try:
        evidence = evidence_since_accepted(acceptance, options)
    except AssayError as error:
        return hold_unjudged(acceptance, not_run(error.message, error.remedy))
    return acceptance.decide(evidence)


def evidence_since_accepted(acceptance: Acceptance, options: CheckOptions) -> Submission:
    """In check mode, the base is the last accepted files."""
    return _reusing_results(partial(_gather_since_accepted, acceptance), options)


def _gather_since_accepted(acceptance: Acceptance, options: CheckOptions) -> Submission:
    project = acceptance.workspace.project
    now = acceptance.store.load(acceptance.now)
    accepted = acceptance.accepted_files()
    agreed = acceptance.history.agreed_tests
    with change_since_snapshot(project, acceptance.store, accepted, now) as change:
        turn = structs.replace(change, turn_changed_only_tests=acceptance.has_changed_only_tests())
        evidence = gather_evidence(acceptance.workspace, turn, options)
    if agreed.items() - now.items():  # the accepted files lack these tests, so their loss would not show
        with change_since_snapshot(project, acceptance.store, accepted | agreed, now) as change:
            only_tests = structs.replace(options, follows_requirements=False, message=Message())
            evidence = with_altered_tests(evidence, gather_evidence(acceptance.workspace, change, only_tests))
    return evidence


def hold_unjudged(acceptance: Acceptance, why: CheckReport) -> Decision:
    """Records a turn that could not be judged as a decision, so that `status` shows it and a person can answer."""
    contents = (acceptance.now, acceptance.now)
    policy = committed_policy(acceptance.workspace.project.root)
    return acceptance.decide(build_submission({"inventory": why}, policy, {}, contents))


def _check_since_accepted(workspace: Workspace, options: CheckOptions) -> Decision:
    files = TurnFiles(workspace.project)
    if files.history() is None:
        raise AssayError(f"--base {LAST_ACCEPTED}: check mode has seen no turn here", "name a revision")
    with files.exclusively():
        acceptance = Acceptance(workspace, files)
        if files.sessions.has_open_turns():
            acceptance.accept_arrivals()
        else:
            acceptance.accept_persons_edits()
        if not (acceptance.has_unaccepted_changes or options.message.statements):
            raise NothingToJudgeError("there is no change to judge: every file is accepted", "assay status")
        decision = judge_since_accepted(acceptance, options)
        acceptance.save()
        return decision


def _settings_at_the_base(change: Change) -> Settings:
    settings = change.base_settings()
    if not (change.base.root / CONFIG_FILE).exists():
        read_config(change.head.root, CodeConfig)  # it steers nothing yet, but its writer should hear of a mistake
    return settings
