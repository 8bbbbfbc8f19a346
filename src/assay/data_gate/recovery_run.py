"""The steps of `recover` that use the ledger. The command and the team's workers call the same ones."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from assay.core.decision import Decision, Policy
from assay.core.digest import digest_of
from assay.core.wording import counted
from assay.data_gate import resent_sheets, review_queue, verdict
from assay.data_gate.answers.protocol import RecoveryRequest
from assay.data_gate.answers.stored import (
    Aliases,
    AnswerStore,
    PatchDecision,
    Queue,
    ReviewFlag,
    SheetAnswers,
    place_of,
)
from assay.data_gate.inputs import ParsedFiles
from assay.data_gate.models import Model
from assay.data_gate.models.consultation import Consultation
from assay.data_gate.recovery import Recovery, SheetSummary
from assay.data_gate.results import targets
from assay.data_gate.results.result import SheetResult
from assay.data_gate.results.shared_keys import with_shared_keys
from assay.data_gate.sheet import PatchOutcome, RawPatchSet, Sheet
from assay.data_gate.vocabulary import SheetStatus
from assay.judge.answers import still_stands
from assay.judge.config import policy_at
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import Transaction
from assay.project.process import Progress


class RecoveryRun:
    def __init__(
        self, workspace: Workspace, parsed: ParsedFiles, policy: Policy | None = None, folder: Path | None = None
    ) -> None:
        self._workspace = workspace
        self._parsed = parsed
        self._folder = folder
        self._store = AnswerStore(workspace)
        self._policy = policy or policy_at(workspace.project.root)
        self._has_patch_sets = False
        self._results: list[SheetResult] = []
        self._flags: list[ReviewFlag] = []
        self._requests: dict[str, RecoveryRequest] = {}  # by key, which sheets with the same contents share
        self.outcomes: list[tuple[str, PatchOutcome]] = []  # each with its sheet's name
        self.model_calls = 0
        self.problems: list[str] = []

    def ask_model(self, model: Model, progress: Progress) -> Consultation:
        """Asks about the cells that stored answers and the local rules leave open."""
        for sheet in self._parsed.sheets:
            self._load_answers(sheet)
        return Consultation(model, self._parsed.sheets, self._store, progress)

    def apply_answers(
        self,
        transaction: Transaction,
        patch_sets: Sequence[RawPatchSet] = (),
        consultation: Consultation | None = None,
        *,
        request: bool = False,
    ) -> None:
        """Applies people's stored answers, the local rules, and then the patch sets or the model's answers.

        With `request`, it also makes each sheet's request for the cells that are left.
        """
        sheets = self._parsed.sheets
        self._has_patch_sets = bool(patch_sets)
        is_alone = self._folder is None and len(sheets) == 1
        for sheet in sheets:
            resent_sheets.carry_over(self._store, transaction, sheet.file, sheet.observations, sheet.place)
            self._load_answers(sheet)
            before = sheet.record
            for patch_set in patch_sets:
                if is_alone or patch_set.get("observation_hash") == sheet.observations.hash:
                    self._record_outcome(transaction, sheet, sheet.apply_patch_set(patch_set))
            if consultation and (outcome := consultation.apply_to(sheet)):
                self._record_outcome(transaction, sheet, outcome)
            if request and (pending := sheet.request()):
                self._requests[pending.idempotency_key] = pending
            if sheet.record != before:
                self._store.put(transaction, sheet.record, sheet.observations.hash)
        hashes = [sheet.observations.hash for sheet in sheets]
        for patch_set in patch_sets:
            if not is_alone and patch_set.get("observation_hash") not in hashes:
                self.outcomes.append(("", PatchOutcome(refusal="its observation_hash is that of no sheet here")))
        if consultation:
            consultation.cache_answers(transaction)
            self.model_calls = consultation.calls
            self.problems = consultation.problems
        answers = [sheet.answers for sheet in sheets]
        self._results = with_shared_keys([sheet.result() for sheet in sheets], answers)
        self._flags = [*self._parsed.unreadable, *(flag for result in self._results for flag in result.flags)]

    def decide(self, transaction: Transaction) -> Decision:
        """Records a decision. Patch sets that are given again get their earlier one, while it still stands."""
        workspace = self._workspace
        outcomes = [outcome for _, outcome in self.outcomes]
        submission = verdict.submission(
            workspace,
            self._results,
            self._flags,
            outcomes,
            names=self._parsed.names,
            unparsed=self._parsed.unparsed,
            policy=self._policy,
        )
        if not self._has_patch_sets or self._is_refused:
            return workspace.decide(transaction, submission)
        name = digest_of((submission.contents, self._policy, [outcome.round for outcome in outcomes]))
        if earlier := self._store.get(PatchDecision, name).decision:
            decision = workspace.decision(earlier)
            if still_stands(workspace, decision):
                return decision
        decision = workspace.decide(transaction, submission)
        self._store.put(transaction, PatchDecision(decision=decision.id), name)
        return decision

    def queue_for_review(self, transaction: Transaction, decision: Decision) -> None:
        """Replaces what earlier runs on these files left to review, and drops that of files that left the folder."""
        results = [(sheet.file, result) for sheet, result in zip(self._parsed.sheets, self._results, strict=True)]
        review_queue.post(self._store, transaction, results, self._parsed.unreadable, decision.id)
        for file, result in results:
            resent_sheets.note_as_sent(self._store, transaction, file, result, place_of(file, result.observations.tab))
        if self._folder:
            for name, file in review_queue.sheets_in(self._store).items():
                path = self._workspace.project.root / file
                if path.parent == self._folder.resolve() and not path.exists():
                    self._store.put(transaction, Queue(), name)

    def export(self, output: Path | None) -> None:
        if output and self._results and not self._is_refused:
            targets.write_export(self._results, output, is_folder=self._folder is not None)

    def report(self, decision: Decision) -> Recovery:
        status = SheetStatus.of(any(result.is_recovered for result in self._results), bool(self._flags))
        rounds = [(name, outcome.round) for name, outcome in self.outcomes if outcome.round]
        rejected = (structs.replace(patch, sheet=name) for name, applied in rounds for patch in applied.rejected)
        return Recovery(
            decision=decision,
            status=SheetStatus.RECOVERY_NOT_APPLICABLE if self._parsed.unparsed else status,
            sheets=tuple(map(_summary, self._parsed.sheets, self._results)),
            review_flags=tuple(self._flags),
            rejected_patches=tuple(rejected),
            requests=tuple(self._requests.values()),
            replayed=self._has_patch_sets and all(outcome.is_replay for _, outcome in self.outcomes),
            model_calls=self.model_calls,
            problems=tuple(self.problems),
            _results=tuple(self._results),
            _names_sheets=self._folder is not None or len(self._results) > 1,
        )

    @property
    def _is_refused(self) -> bool:
        return any(outcome.refusal for _, outcome in self.outcomes)

    def _load_answers(self, sheet: Sheet) -> None:
        record = self._store.get(SheetAnswers, sheet.observations.hash)
        sheet.set_answers(record, self._store.get(Aliases, sheet.observations.plan.name).by_id)

    def _record_outcome(self, transaction: Transaction, sheet: Sheet, outcome: PatchOutcome) -> None:
        self.outcomes.append((sheet.name, outcome))
        if (applied := outcome.round) and not outcome.is_replay:
            source = f"attempt {applied.envelope.attempt}" if applied.envelope else "cached answers"
            counts = f"{counted(len(applied.values), 'value')}, {len(applied.rejected):,} rejected"
            body = {
                "envelope": applied.envelope,
                "patches": applied.digest,
                "values": len(applied.values),
                "rejected": Counter(patch.reason.value for patch in applied.rejected),
            }
            transaction.append(
                EntryKind.RECOVERY, f"{sheet.name}, {source}: {counts}", body, key=sheet.observations.hash
            )


def _summary(sheet: Sheet, result: SheetResult) -> SheetSummary:
    return SheetSummary(
        sheet=sheet.name,
        tab=sheet.observations.tab,
        profile=result.plan.name,
        observation_hash=sheet.observations.hash,
        attempt=sheet.record.attempt,
        status=SheetStatus.of(result.is_recovered, bool(result.flags)),
        rows=len(result.view.units(0)),
        recovered=sum(len(group.cells) for group in result.solved),
        to_review=len(result.flags),
        totals=tuple(result.totals),
    )
