"""One run of `recover` against the ledger: answers in, a decision out, all in one transaction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from msgspec import Struct, structs

from assay.core.decision import Decision, Policy
from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate import intake, resent_sheets, review_queue, verdict
from assay.data_gate.answers.protocol import RecoveryRequest
from assay.data_gate.answers.stored import Aliases, AnswerStore, PatchDecision, Queue, ReviewFlag, SheetAnswers
from assay.data_gate.answers.validator import RejectedPatch
from assay.data_gate.models.consultation import Consultation
from assay.data_gate.results.result import ResultRow, SheetResult
from assay.data_gate.results.shared_keys import with_shared_keys
from assay.data_gate.sheet import Sheet, Taken
from assay.data_gate.vocabulary import SheetStatus
from assay.judge.answers import still_stands
from assay.judge.config import policy_at
from assay.judge.constraints import Scope
from assay.judge.decide import read_decision
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import Transaction
from assay.project.bulk import in_bulk

PatchSet = Mapping[str, Any]


class Summary(Struct, frozen=True, kw_only=True):
    sheet: str
    tab: str | None
    profile: str
    observation_hash: str
    attempt: int
    status: SheetStatus
    rows: int
    recovered: int
    to_review: int
    totals: tuple[int, ...]  # the rows that were left out, as totals that agree


class Recovery(Struct, frozen=True, kw_only=True, dict=True):
    """The decision on a sheet or a folder, with its rows and what is left."""

    decision: Decision
    status: SheetStatus
    sheets: tuple[Summary, ...]
    review_flags: tuple[ReviewFlag, ...]
    rejected_patches: tuple[RejectedPatch, ...]
    requests: tuple[RecoveryRequest, ...]  # if they were asked for: one for each sheet that has tasks
    replayed: bool
    model_calls: int
    problems: tuple[str, ...]  # why a model left tasks unanswered
    _results: tuple[SheetResult, ...]
    _names_sheets: bool

    @cached_property
    def rows(self) -> list[ResultRow]:
        with in_bulk():
            return [row for one in self._results for row in one.rows(one.sheet if self._names_sheets else "")]

    def __bool__(self) -> NoReturn:
        raise TypeError("a Recovery is neither true nor false: compare its `decision.decision` with Outcome.PROCEED")


class Elsewhere(Struct, frozen=True):
    """What workers did with a run's sheets, each under its name."""

    taken: dict[str, Taken] = {}
    hashes: dict[str, str] = {}  # of their observations
    failures: dict[str, AssayError] = {}
    calls: int = 0
    problems: tuple[str, ...] = ()


class Applied(NamedTuple):
    decision: Decision
    results: tuple[SheetResult, ...]
    flags: tuple[ReviewFlag, ...]
    requests: tuple[RecoveryRequest, ...]


class RecoveryRun:
    def __init__(
        self,
        workspace: Workspace,
        names: list[str],
        found: intake.Intake,
        sheets: list[Sheet],
        policy: Policy | None = None,
    ) -> None:
        self._workspace = workspace
        self._names = names
        self._found = found
        self._sheets = sheets
        self.store = AnswerStore(workspace.ledger, workspace.project.folder)
        self._policy = policy or policy_at(workspace.project.root)
        self.taken: list[Taken] = []
        self.taken_by_sheet: dict[str, Taken] = {}
        self._rejected: list[RejectedPatch] = []
        self._calls = 0
        self._problems = list[str]()

    def count_in(self, elsewhere: Elsewhere) -> None:
        """It is in the ledger already, and is only reported."""
        self._calls = elsewhere.calls
        self._problems = [*elsewhere.problems]
        for sheet in self._sheets:
            if elsewhere.hashes.get(sheet.name, sheet.seen.hash) != sheet.seen.hash:
                self._problems.append(f"{sheet.name} changed after it was queued; run this again")
            elif taken := elsewhere.taken.get(sheet.name):
                self._count(sheet, taken)

    def heard(self) -> list[Sheet]:
        for sheet in self._sheets:
            self._hear(sheet)
        return self._sheets

    def settle(
        self, sets: list[PatchSet], consultation: Consultation | None, request: bool, folder: Path | None
    ) -> Recovery:
        """All in one transaction, so that a key is used once whoever else is at work, and however this ends."""
        with self._workspace.transaction() as transaction:
            decision, results, flags, requests = self.apply(transaction, sets, consultation, request, folder)
        is_recovered = any(result.is_recovered for result in results)
        return Recovery(
            decision=decision,
            status=SheetStatus.RECOVERY_NOT_APPLICABLE
            if self._found.unparsed
            else SheetStatus.of(is_recovered, bool(flags)),
            sheets=tuple(map(_summary, self._sheets, results)),
            review_flags=flags,
            rejected_patches=tuple(self._rejected),
            requests=requests,
            replayed=bool(sets) and all(one.is_replay for one in self.taken),
            model_calls=consultation.calls if consultation else self._calls,
            problems=tuple(consultation.problems if consultation else self._problems),
            _results=results,
            _names_sheets=folder is not None or len(results) > 1,
        )

    def apply(
        self,
        transaction: Transaction,
        sets: Sequence[PatchSet] = (),
        consultation: Consultation | None = None,
        request: bool = False,
        folder: Path | None = None,
    ) -> Applied:
        hashes = [sheet.seen.hash for sheet in self._sheets]
        requests = []
        files = [observed.file for observed in self._found.observed]
        is_alone = folder is None and len(self._sheets) == 1
        for file, sheet in zip(files, self._sheets, strict=True):
            resent_sheets.carry_over(self.store, transaction, file, sheet.seen)
            before = self._hear(sheet)
            own = [patches for patches in sets if is_alone or patches.get("observation_hash") == sheet.seen.hash]
            for taken in filter(None, [*map(sheet.take, own), consultation.hand_to(sheet) if consultation else None]):
                self._note(transaction, sheet, taken)
            requests += [sheet.request()] if request else []
            if sheet.record != before:
                self.store.put(transaction, sheet.record, sheet.seen.hash)
        if not is_alone:
            strays = (one for one in sets if one.get("observation_hash") not in hashes)
            self.taken += [Taken(refusal="its observation_hash is that of no sheet here") for _ in strays]
        if consultation:
            consultation.remember(transaction)
        answers = [sheet.record.answers for sheet in self._sheets]
        results = tuple(with_shared_keys([sheet.result() for sheet in self._sheets], answers))
        flags = (*self._found.unreadable, *(flag for result in results for flag in result.flags))
        decision = self._decide(transaction, results, flags, bool(sets))
        self._post(transaction, list(zip(files, results, strict=True)), decision, folder)
        return Applied(decision, results, flags, tuple({one.idempotency_key: one for one in requests if one}.values()))

    def _hear(self, sheet: Sheet) -> SheetAnswers:
        sheet.hear(self.store.get(SheetAnswers, sheet.seen.hash), self.store.get(Aliases, sheet.seen.plan.name).by_id)
        return sheet.record

    def _count(self, sheet: Sheet, taken: Taken) -> None:
        self.taken.append(taken)
        self.taken_by_sheet[sheet.name] = taken
        if applied := taken.round:
            self._rejected += [structs.replace(one, sheet=sheet.name) for one in applied.rejected]

    def _note(self, transaction: Transaction, sheet: Sheet, taken: Taken) -> None:
        self._count(sheet, taken)
        if (applied := taken.round) and not taken.is_replay:
            source = f"attempt {applied.envelope.attempt}" if applied.envelope else "cached answers"
            summary = (
                f"{sheet.name}, {source}: {counted(len(applied.values), 'value')}, {len(applied.rejected):,} rejected"
            )
            faults = Counter(one.reason.value for one in applied.rejected)
            body = {
                "envelope": applied.envelope,
                "patches": applied.digest,
                "values": len(applied.values),
                "rejected": faults,
            }
            transaction.append(EntryKind.RECOVERY, summary, body, key=sheet.seen.hash)

    def _decide(
        self, transaction: Transaction, results: Sequence[SheetResult], flags: Sequence[ReviewFlag], has_patches: bool
    ) -> Decision:
        workspace = self._workspace
        scope = Scope(self._workspace.project.folder, lambda: self._names)
        submission = verdict.submission(
            results,
            flags,
            self.taken,
            names=self._names,
            unparsed=self._found.unparsed,
            policy=self._policy,
            scope=scope,
        )
        if not has_patches or any(one.refusal for one in self.taken):
            return workspace.decide(transaction, submission)
        name = digest_of((submission.contents, self._policy, [one.round for one in self.taken]))
        if earlier := self.store.get(PatchDecision, name).decision:
            decision = read_decision(workspace.ledger, workspace.ledger.get(earlier))
            if still_stands(workspace, decision):
                return decision
        decision = workspace.decide(transaction, submission)
        self.store.put(transaction, PatchDecision(decision=decision.id), name)
        return decision

    def _post(
        self,
        transaction: Transaction,
        results: Sequence[tuple[str, SheetResult]],
        decision: Decision,
        folder: Path | None,
    ) -> None:
        review_queue.post(self.store, transaction, results, self._found.unreadable, decision.id)
        for name, result in results:
            resent_sheets.note_as_sent(self.store, transaction, name, result)
        for name, sheet in review_queue.sheets_in(self.store).items() if folder else ():
            file = self._workspace.project.root / sheet
            if folder and file.parent == folder.resolve() and not file.exists():
                self.store.put(transaction, Queue(), name)


def _summary(sheet: Sheet, result: SheetResult) -> Summary:
    return Summary(
        sheet=sheet.name,
        tab=sheet.seen.tab,
        profile=result.plan.name,
        observation_hash=sheet.seen.hash,
        attempt=sheet.record.attempt,
        status=SheetStatus.of(result.is_recovered, bool(result.flags)),
        rows=len(result.view.units(0)),
        recovered=sum(len(one.cells) for one in result.solved),
        to_review=len(result.flags),
        totals=tuple(result.totals),
    )
