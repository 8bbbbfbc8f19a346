"""One sheet under recovery: what it comes to, what is asked about it, and how each key is used once."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct, structs

from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.data_gate.answers.protocol import CellTask, Envelope, RecoveryRequest, envelope_of, request_for
from assay.data_gate.answers.resolver import Settled, Settler
from assay.data_gate.answers.stored import Alias, Round, SheetAnswers
from assay.data_gate.answers.validator import differing_keys, validate
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.results.flags import Flagger
from assay.data_gate.results.result import SheetResult

MAX_TASKS = 10_000  # in one request; the next one has the rest


class Taken(Struct, frozen=True):
    """What became of a patch set."""

    round: Round | None = None
    is_replay: bool = False
    refusal: str = ""


class Sheet:
    def __init__(self, name: str, seen: Observations, *, rules: bool, batch: str = "") -> None:
        """Sheets that came together have the same `batch`, and share their questions about the same token."""
        self.name = name
        self.seen = seen
        self._batch = batch
        self._settler = Settler(seen, rules=rules)
        self._terms = f"{seen.plan.digest}/{'rules' if rules else 'no-rules'}"
        self._record = SheetAnswers()
        self._aliases = dict[str, Alias]()
        self._settled: Settled | None = None

    @property
    def record(self) -> SheetAnswers:
        return self._record

    def hear(self, record: SheetAnswers, aliases: Mapping[str, Alias]) -> None:
        """Take what is stored now."""
        if (record.rounds, record.answers, aliases) != (self._record.rounds, self._record.answers, self._aliases):
            self._settled = None
        self._record = record
        self._aliases = dict(aliases)

    def result(self) -> SheetResult:
        settled = self._settle()
        flags = Flagger(self.name, self._batch, settled, self._settler.questions, self._record.answers).flags()
        return SheetResult(self.name, settled.view, flags)

    def tasks(self) -> tuple[CellTask, ...]:
        every = map(self._settler.questions.task, self._settle().open.values())
        return tuple(islice(filter(None, every), MAX_TASKS))

    def request(self) -> RecoveryRequest | None:
        """The same one, until it is answered."""
        if not (tasks := self.tasks()):
            return None
        pending = self._pending()
        request = pending.setdefault(self._terms, self._next_request(tasks))
        attempt = max(self._record.attempt, request.attempt)
        self._record = structs.replace(self._record, attempt=attempt, pending=pending)
        return request

    def take(self, given: Mapping[str, Any]) -> Taken:
        patches = given.get("patches")
        key = given.get("idempotency_key")
        for used in self._record.rounds:
            if used.envelope and used.envelope.idempotency_key == key:
                if differing := differing_keys(given, used.envelope):
                    return _not_the_requests(differing)
                if digest_of(patches) != used.digest:
                    return Taken(refusal="its idempotency_key was already used, for other patches")
                return Taken(used, is_replay=True)
        # With none pending, the request may have been written on another machine. It is the same here.
        requests = [*self._pending().values()] or [self._next_request(self.tasks())]
        request = min(requests, key=lambda one: len(differing_keys(given, one)))
        if differing := differing_keys(given, request):
            return _not_the_requests(differing)
        if not isinstance(patches, list):
            raise AssayError("the patch set has no list of patches", 'add "patches": […] beside the envelope')
        self._record = structs.replace(self._record, pending={})
        return Taken(self._apply(patches, request.tasks, request))

    def take_a_models(self, patches: Sequence[Any], tasks: tuple[CellTask, ...], asked: tuple[CellTask, ...]) -> Taken:
        """`asked` are the tasks with which a model was reached. The other answers are from the cache."""
        before = self._record
        request = request_for(self.seen.hash, before.attempt + 1, self.seen.plan.written.guidance, asked)
        applied = self._apply(patches, tasks, request if asked else None)
        known = {pair for one in before.rounds for pair in one.values.items()}
        if is_replay := not asked and known.issuperset(applied.values.items()):
            self.hear(before, self._aliases)
        return Taken(applied, is_replay)

    def _apply(self, patches: Sequence[Any], tasks: Sequence[CellTask], request: RecoveryRequest | None) -> Round:
        values, rejected = validate(patches, tasks, self.seen)
        questions = self._settler.questions.recoverable.items()
        keys = {self.seen.field_id(one.role, one.units[0]): key for key, one in questions}
        applied = Round(
            envelope=Envelope(**envelope_of(request)) if request else None,
            digest=digest_of(patches),
            values={keys[field_id]: value for field_id, value in values.items()},
        )
        earlier = self._record.rounds
        attempt = max(self._record.attempt, request.attempt if request else 0)
        self.hear(structs.replace(self._record, attempt=attempt, rounds=(*earlier, applied)), self._aliases)
        applied = structs.replace(applied, rejected=(*rejected, *self._settle().rejected))
        self._record = structs.replace(self._record, rounds=(*earlier, applied))
        return applied

    def _settle(self) -> Settled:
        if self._settled is None:
            self._settled = self._settler.settle(self._record, self._aliases)
        return self._settled

    def _pending(self) -> dict[str, RecoveryRequest]:
        """Those that were made with this profile."""
        return {terms: one for terms, one in self._record.pending.items() if terms.startswith(self.seen.plan.digest)}

    def _next_request(self, tasks: tuple[CellTask, ...]) -> RecoveryRequest:
        attempt = max((one.attempt for one in self._record.pending.values()), default=self._record.attempt + 1)
        return request_for(self.seen.hash, attempt, self.seen.plan.written.guidance, tasks)


def _not_the_requests(keys: Sequence[str]) -> Taken:
    verb = "differs" if len(keys) == 1 else "differ"
    return Taken(refusal=f"it answers another request: {', '.join(keys)} {verb} in value or type")
