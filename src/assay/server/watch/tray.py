"""What waits for a person in one project, as it follows from the entries of its ledgers."""

from bisect import bisect_left, insort
from collections import Counter
from datetime import datetime

from msgspec import Struct, structs

from assay.core.arbiter import LAST_WORD
from assay.core.claims import HANDOVER, PARTIAL, SHEET_IS_READ, TESTS_COVER, TESTS_PASS
from assay.core.decision import Policy
from assay.core.evidence import ToolStatus
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, listed_signer
from assay.judge.decide import StoredDecision
from assay.ledger.entry import ERASED, Entry, EntryKind
from assay.ledger.erasure import Erasure
from assay.report.dossier import reason
from assay.report.terminal import one_line
from assay.server import waiting
from assay.server.team.witnessing import pushed_key
from assay.tasks.state import Event

Subject = tuple[str, ...]  # only the newest decision on a subject can wait
_CHECK = "check"
_VERIFY = "verify"
_PAUSE = "pause"
_PUSHED = "pushed"
_GOING_ON = (Event.START, Event.FAIL, Event.CODE, Event.TEST_DATA)
_WIDTH = 300


class Matter(Struct, frozen=True, kw_only=True, gc=False):
    """One row of the inbox."""

    origin: str
    id: str
    date: datetime
    severity: str
    conflict: str
    why: str
    actor: str
    place: str
    needs_a_signature: bool
    policy: Policy

    @property
    def rank(self) -> tuple[int, datetime, str, str]:
        return waiting.SEVERITIES.index(self.severity), self.date, self.origin, self.id


class _Mention(Struct, frozen=True):
    decision: str | None = None  # of a docket
    waiting: str | None = None  # of a task
    event: str = ""  # of a change of phase


class Tray:
    def __init__(self, folder: str) -> None:
        self._folder = folder  # whose cells are reviewed on this server, and so need no row each
        self.ranked: list[Matter] = []
        self.counts = Counter[str]()
        self._subjects: dict[tuple[str, str], tuple[Matter, list[Subject]]] = {}
        self._newest: dict[Subject, Matter] = {}
        self._verdicts: dict[Subject, str] = {}  # the case key of the last, in each place
        self._overruled: dict[str, str] = {}  # of each pushed ledger, the last decision that an answer made
        self._answers: dict[str, tuple[datetime, str]] = {}  # given here to pushed decisions, by their key

    def find(self, origin: str, decision: str) -> Matter | None:
        return found[0] if (found := self._subjects.get((origin, decision))) else None

    def forget(self, origin: str) -> None:
        for matter in [one for one in self.ranked if one.origin == origin]:
            self._drop(matter)

    def take(self, origin: str, entry: Entry) -> None:
        place = (origin, entry.worktree, entry.project)
        match entry.kind:
            case EntryKind.DECISION:
                self._decided(place, entry, entry.read(StoredDecision))
            case EntryKind.APPROVAL:
                self._answered(origin, entry)
            case EntryKind.CASE if decision := entry.read(_Mention).decision:
                self._heard(origin, entry.key, decision)
            case EntryKind.UNFREEZE:
                self._settle_in(place, HANDOVER, _VERIFY, TESTS_COVER)
            case EntryKind.FREEZE if entry.read(_Mention).waiting is None:
                self._settle_in(place, HANDOVER, TESTS_COVER)
            case EntryKind.PHASE if entry.read(_Mention).event in _GOING_ON:
                self._settle_in(place, HANDOVER)
            case EntryKind.ERASURE:
                self._erased(origin, entry.read(Erasure))

    def _erased(self, origin: str, erasure: Erasure) -> None:
        """It still waits, without the words."""
        for erased in erasure.entries:
            if found := self._subjects.get((origin, erased.id)):
                matter, subjects = found
                self._add(structs.replace(matter, conflict=ERASED, why=ERASED), subjects)

    def _decided(self, place: Subject, entry: Entry, ruling: StoredDecision) -> None:
        origin = place[0]
        about = waiting.matter_of(ruling)
        here = pushed_key(origin, ruling.decision.case_key)
        subjects: list[Subject] = [(origin, "case", entry.key), *[(_PUSHED, here)] * bool(origin)]
        if about == TESTS_PASS and PARTIAL not in ruling.case.context:
            subjects.append(self._judged(place, entry, ruling))
        elif about == HANDOVER and waiting.severity_of(ruling) != waiting.CRITICAL:  # only an answer ends an alarm
            subjects += [(*place, HANDOVER), *[(*place, _PAUSE)] * (not ruling.case.answers)]
        elif about in (TESTS_COVER, SHEET_IS_READ):
            subjects.append((*place, about, *[ruling.case.conflict] * (about == SHEET_IS_READ)))
        if origin and ruling.decision.grounds[0].rule == LAST_WORD:
            self._overruled[origin] = entry.id  # an answer that counts here has ended the wait already
            return
        for subject in subjects:
            self._settle(subject)
        if not waiting.calls_for_a_person(ruling):
            return
        if not origin and entry.project == self._folder and waiting.is_for_review(ruling):
            return
        matter = _matter(origin, entry, ruling)
        if not (origin and self._is_answered_here(matter, here)):
            self._add(matter, subjects)

    def _heard(self, origin: str, docket: str, decision: str) -> None:
        """A case with more claims in it has another key, so its decisions are tied together by the docket."""
        if decision != self._overruled.get(origin):
            self._settle(subject := (origin, "docket", docket))
            if matter := self.find(origin, decision):
                self._file(matter, subject)

    def _judged(self, place: Subject, entry: Entry, ruling: StoredDecision) -> Subject:
        """`check` and `verify` hold the work to different terms, so neither speaks for the other."""
        subject = (*place, _CHECK if ruling.policy.signed_only else _VERIFY)
        has_passed = ruling.decision.decision is Outcome.PROCEED
        if has_passed or self._verdicts.get(subject, entry.key) != entry.key:  # the agent went on without an answer
            self._settle_in(place, _PAUSE)
        if has_passed and subject[-1] == _VERIFY:  # which closes the task
            self._settle_in(place, HANDOVER)
        self._verdicts[subject] = entry.key
        return subject

    def _answered(self, origin: str, entry: Entry) -> None:
        approval = entry.read(Approval)
        matter = self._newest.get((origin, "case", entry.key))
        # An agent may push, so only a signature shows that a person gave a pushed answer.
        if matter and (not origin or (approval.case_key == entry.key and listed_signer(approval, matter.policy))):
            self._drop(matter)
        if not origin and entry.key != approval.case_key:
            self._answers[entry.key] = waiting.in_utc(entry.date), approval.decision
            if (matter := self._newest.get((_PUSHED, entry.key))) and self._is_answered_here(matter, entry.key):
                self._drop(matter)

    def _is_answered_here(self, matter: Matter, key: str) -> bool:
        """The other machine's clock may be ahead, so an answer that names the decision counts whatever its date."""
        answer = self._answers.get(key)
        return answer is not None and (answer[0] > matter.date or answer[1] == matter.id)

    def _add(self, matter: Matter, subjects: list[Subject]) -> None:
        if twin := self.find(matter.origin, matter.id):  # only a damaged ledger has an id twice
            self._drop(twin)
        insort(self.ranked, matter, key=lambda one: one.rank)
        self.counts[matter.severity] += 1
        self._subjects[matter.origin, matter.id] = matter, []
        for subject in subjects:
            self._file(matter, subject)

    def _file(self, matter: Matter, subject: Subject) -> None:
        self._subjects[matter.origin, matter.id][1].append(subject)
        self._newest[subject] = matter

    def _settle_in(self, place: Subject, *topics: str) -> None:
        for topic in topics:
            self._settle((*place, topic))

    def _settle(self, subject: Subject) -> None:
        if matter := self._newest.get(subject):
            self._drop(matter)

    def _drop(self, matter: Matter) -> None:
        del self.ranked[bisect_left(self.ranked, matter.rank, key=lambda one: one.rank)]
        self.counts[matter.severity] -= 1
        for subject in self._subjects.pop((matter.origin, matter.id))[1]:
            del self._newest[subject]


def _matter(origin: str, entry: Entry, ruling: StoredDecision) -> Matter:
    decision = ruling.decision
    about = waiting.matter_of(ruling)
    agents = ", ".join(dict.fromkeys(one.owner_agent for one in decision.claims))
    folder = entry.worktree.replace("\\", "/").rpartition("/")[2] + f"/{entry.project}" * (entry.project != ".")
    return Matter(
        origin=origin,
        id=entry.id,
        date=waiting.in_utc(entry.date),
        severity=waiting.severity_of(ruling),
        conflict=one_line(decision.conflict, _WIDTH),
        why=one_line(_why(ruling, about), _WIDTH),
        actor=one_line(entry.actor if about else agents, _WIDTH),
        place=folder if about else "",
        needs_a_signature=waiting.needs_a_signature(ruling),
        policy=ruling.policy,
    )


def _why(ruling: StoredDecision, about: str) -> str:
    """From the entry alone, which has no tool's result in full."""
    first = ruling.decision.grounds[0]
    claims = ruling.decision.claims
    if about == HANDOVER or claims[0].owner_agent == "assay":  # the claim says more than the rule
        return claims[0].statement.removeprefix(f"{waiting.CRITICAL}: ")
    failed = [one for one in ruling.evidence if one.id in first.evidence and one.status is ToolStatus.FAIL]
    if first.rule == 1 and failed:
        return f"The {failed[0].source} check failed: {failed[0].summary.removesuffix('.')}."
    return " ".join((reason(ruling.decision), *(f"“{one.statement}”" for one in claims if not about)))
