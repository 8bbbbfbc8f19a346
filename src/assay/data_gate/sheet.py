"""One sheet under recovery: its result, its request, and the rule that each request's key is used once."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct, structs

from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.data_gate.answers.protocol import CellTask, Envelope, RecoveryRequest, envelope_of, request_for
from assay.data_gate.answers.resolver import Resolution, Resolver
from assay.data_gate.answers.stored import Alias, Round, SheetAnswers, StoredAnswer, place_of
from assay.data_gate.answers.validator import differing_keys, validate
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.results.flags import Flagger
from assay.data_gate.results.result import SheetResult

MAX_TASKS = 10_000  # in one request; the next one has the rest

RawPatchSet = Mapping[str, Any]  # as it was given, and not yet validated


class PatchOutcome(Struct, frozen=True):
    """What became of a patch set."""

    round: Round | None = None
    is_replay: bool = False
    refusal: str = ""


class Sheet:
    def __init__(
        self, name: str, observations: Observations, *, rules: bool, batch: str = "", file: str = "", place: str = ""
    ) -> None:
        """Sheets that came together have the same `batch`, and share their questions about the same token."""
        self.name = name  # the file's, with the tab in brackets if several of its tabs are read
        self.file = file
        self.place = place or place_of(file, observations.tab)
        self._groups: dict[object, str] = {}
        self.observations = observations
        self._batch = batch
        self._resolver = Resolver(observations, rules=rules)
        self._pending_key = f"{observations.plan.digest}/{'rules' if rules else 'no-rules'}"
        self.record = SheetAnswers()
        self._aliases = dict[str, Alias]()
        self._resolution: Resolution | None = None
        self._result: SheetResult | None = None

    @property
    def answers(self) -> dict[str, StoredAnswer]:
        return self.record.answers_in(self.place)

    def set_answers(self, record: SheetAnswers, aliases: Mapping[str, Alias]) -> None:
        if (record.rounds, record.answers_in(self.place), aliases) != (self.record.rounds, self.answers, self._aliases):
            self._resolution = self._result = None
        self.record = record
        self._aliases = dict(aliases)

    def result(self) -> SheetResult:
        if self._result is None:
            flagger = Flagger(
                self.name, self._batch, self._resolve(), self._resolver.questions, self.answers, self._groups
            )
            self._result = SheetResult(self.name, self._resolve().view, flagger.flags())
        return self._result

    def tasks(self) -> tuple[CellTask, ...]:
        every = map(self._resolver.questions.task, self._resolve().open.values())
        return tuple(islice(filter(None, every), MAX_TASKS))

    def request(self) -> RecoveryRequest | None:
        """Returns the request for the open cells. It stays the same until it is answered."""
        if not (tasks := self.tasks()):
            return None
        pending = self._pending()
        request = pending.setdefault(self._pending_key, self._next_request(tasks))
        attempt = max(self.record.attempt, request.attempt)
        self.record = structs.replace(self.record, attempt=attempt, pending=pending)
        return request

    def apply_patch_set(self, given: RawPatchSet) -> PatchOutcome:
        patches = given.get("patches")
        key = given.get("idempotency_key")
        for used in self.record.rounds:
            if used.envelope and used.envelope.idempotency_key == key:
                if differing := differing_keys(given, used.envelope):
                    return _not_the_requests(differing)
                if digest_of(patches) != used.digest:
                    return PatchOutcome(refusal="its idempotency_key was already used, for other patches")
                return PatchOutcome(used, is_replay=True)
        # With none pending, the request may have been written on another machine. It is the same here.
        requests = [*self._pending().values()] or [self._next_request(self.tasks())]
        request = min(requests, key=lambda pending: len(differing_keys(given, pending)))
        if differing := differing_keys(given, request):
            return _not_the_requests(differing)
        if not isinstance(patches, list):
            raise AssayError("the patch set has no list of patches", 'add "patches": […] beside the envelope')
        self.record = structs.replace(self.record, pending={})
        return PatchOutcome(self._apply(patches, request.tasks, request))

    def apply_model_answers(
        self, patches: Sequence[Any], tasks: tuple[CellTask, ...], asked: tuple[CellTask, ...]
    ) -> PatchOutcome:
        """`asked` are the tasks that were sent to the model. The other answers come from the cache."""
        before = self.record
        request = request_for(
            self.observations.hash, before.attempt + 1, self.observations.plan.written.guidance, asked
        )
        applied = self._apply(patches, tasks, request if asked else None)
        known = {pair for earlier in before.rounds for pair in earlier.values.items()}
        if is_replay := not asked and known.issuperset(applied.values.items()):
            self.set_answers(before, self._aliases)
        return PatchOutcome(applied, is_replay)

    def _apply(self, patches: Sequence[Any], tasks: Sequence[CellTask], request: RecoveryRequest | None) -> Round:
        values, rejected = validate(patches, tasks, self.observations)
        questions = self._resolver.questions.recoverable.items()
        keys = {self.observations.field_id(question.role, question.units[0]): key for key, question in questions}
        applied = Round(
            envelope=Envelope(**envelope_of(request)) if request else None,
            digest=digest_of(patches),
            values={keys[field_id]: value for field_id, value in values.items()},
        )
        earlier = self.record.rounds
        attempt = max(self.record.attempt, request.attempt if request else 0)
        self.set_answers(structs.replace(self.record, attempt=attempt, rounds=(*earlier, applied)), self._aliases)
        applied = structs.replace(applied, rejected=(*rejected, *self._resolve().rejected))
        self.record = structs.replace(self.record, rounds=(*earlier, applied))
        return applied

    def _resolve(self) -> Resolution:
        if self._resolution is None:
            self._resolution = self._resolver.resolve(self.answers, self.record.rounds, self._aliases)
        return self._resolution

    def _pending(self) -> dict[str, RecoveryRequest]:
        """Returns the unanswered requests that were made with this profile."""
        return {
            key: request
            for key, request in self.record.pending.items()
            if key.startswith(self.observations.plan.digest)
        }

    def _next_request(self, tasks: tuple[CellTask, ...]) -> RecoveryRequest:
        attempt = max((request.attempt for request in self.record.pending.values()), default=self.record.attempt + 1)
        return request_for(self.observations.hash, attempt, self.observations.plan.written.guidance, tasks)


def _not_the_requests(keys: Sequence[str]) -> PatchOutcome:
    verb = "differs" if len(keys) == 1 else "differ"
    return PatchOutcome(refusal=f"it answers another request: {', '.join(keys)} {verb} in value or type")
