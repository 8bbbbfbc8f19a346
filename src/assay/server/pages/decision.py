"""One decision with its evidence, and the form that answers it."""

from pathlib import PurePosixPath

from msgspec import Struct, structs
from starlette.responses import RedirectResponse, Response

from assay.core.arbiter import LAST_WORD, RULE_NAMES
from assay.core.claims import PARTIAL
from assay.core.decision import PERSON, Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, approvals_of, listed_signer
from assay.judge.decide import StoredDecision, read_decision, read_stored_decision
from assay.ledger.entry import Entry
from assay.project.dates import in_utc
from assay.report import page, parts
from assay.report.load import texts_of
from assay.report.phrasing import MEANINGS
from assay.report.tags import Html, joined
from assay.server.errors import status_of
from assay.server.page_request import Visit
from assay.server.pages.answer import record
from assay.server.pages.claims import pleadings
from assay.server.pages.form import CHOICES, LIVES, Typed, Verb, typed_in
from assay.server.pages.formats import address
from assay.server.pages.lookup import entry_named, ledger_for
from assay.server.witness.copies import answers_to_pushed
from assay.tasks import waiting

_VERBS: dict[str, Verb] = {"approve": "approve", "reject": "reject"}


class _DecisionRecord(Struct, frozen=True):
    """All that is on record about one decision."""

    origin: str
    entry: Entry
    ruling: StoredDecision
    decision: Decision  # with its tools' results
    texts: dict[str, str | None]
    answers: list[Approval]  # to its case, the newest first
    reported: list[Approval]  # unsigned ones that only a push tells of, and so an agent may have given
    unfetched: set[str]  # those of them that the pushed ledger does not have yet

    @property
    def failing(self) -> list[str]:
        found = (one for receipt in self.decision.tool_results for one in receipt.findings)
        return list(dict.fromkeys(one.test for one in found if one.test and one.code == "failed"))

    @property
    def since(self) -> list[Approval]:
        made = in_utc(self.decision.date)
        return [one for one in self.answers if one.decision == self.entry.id or in_utc(one.date) > made]


def show(visit: Visit) -> Response:
    return _page(visit, _read(visit), Typed())


def answer(visit: Visit) -> Response:
    file = _read(visit)
    typed = typed_in(visit, file.ruling.case.answers, file.failing)
    if visit.text("answer") == "command":
        return _page(visit, file, typed)
    try:
        if (verb := _VERBS.get(visit.text("answer"))) is None:
            raise AssayError("the answer is to approve or to reject", "use the form's buttons")
        if waiting.needs_a_signature(file.ruling):
            raise AssayError("an answer to this case must be signed", "run the command below")
        typed.check(verb, file.ruling.case.answers)
        record(visit, file.origin, file.entry, verb, typed)
    except AssayError as error:
        return _page(visit, file, typed, error)
    return RedirectResponse(address("/decisions", file.entry.id, origin=file.origin), 303)


def _read(visit: Visit) -> _DecisionRecord:
    with ledger_for(visit, origin := visit.text("origin")) as ledger:
        entry = entry_named(ledger, visit.text("id"))
        ruling = read_stored_decision(entry)
        decision = read_decision(ledger, entry)
        texts = texts_of(ledger, decision)
        answers = approvals_of(ledger, entry.key)
    here = answers_to_pushed(visit.site.team, visit.project, origin, decision.case_key) if origin else []
    unfetched = {one.id for one in here} - {one.id for one in answers}
    answers = [
        structs.replace(one, signer=listed_signer(one, ruling.policy) if one.case_key == entry.key else None)
        for one in answers
        if one.id not in {known.id for known in here}
    ]
    reported = [one for one in answers if origin and not one.signer]
    answers = [*here, *(one for one in answers if one not in reported)]
    answers.sort(key=lambda one: in_utc(one.date), reverse=True)
    return _DecisionRecord(origin, entry, ruling, decision, texts, answers, reported, unfetched)


def _page(visit: Visit, file: _DecisionRecord, typed: Typed, error: AssayError | None = None) -> Response:
    board = visit.site.watch.board(visit.project)
    ruling = file.ruling
    decision = file.decision
    state = [board.refresh(origin) for origin in dict.fromkeys(("", file.origin))][-1]
    is_asking = waiting.needs_a_person(ruling)
    is_for_review = waiting.needs_only_review(ruling)
    is_waiting = state.is_behind or is_for_review or board.is_waiting(file.origin, file.entry.id)
    folder = str(PurePosixPath(file.entry.worktree, file.entry.project))
    return visit.page(
        "decision.html",
        status_of(error) if error else 200,
        file=file,
        decision=decision,
        state=state,
        meaning=MEANINGS[Outcome.ESCALATE if is_asking else decision.decision],
        severity=waiting.severity_of(ruling) if is_asking else "",
        about=waiting.topic_of(ruling),
        reason=parts.reason(decision),
        rule_names=RULE_NAMES,
        worth=parts.WORTH,
        pleadings=pleadings(decision),
        findings=Html(joined(page.findings(decision))),
        checks=Html(joined(page.checks(decision))),
        grounds=page.grounds(decision),
        titles=page.TEXTS,
        texts={name: text and page.listing(text, name == "diff") for name, text in file.texts.items()},
        steps=_steps(decision),
        is_open=is_asking and is_waiting and not file.since,
        is_superseded=is_asking and not is_waiting and not file.since,
        is_for_review=is_for_review,
        is_partial=PARTIAL in ruling.case.context,
        is_accepted=decision.decision is Outcome.PROCEED and decision.grounds[0].rule != LAST_WORD,
        needs_a_signature=waiting.needs_a_signature(ruling),
        folder=folder,
        commands={verb: typed.command(verb, file.entry.id, folder, ruling.case.answers) for verb in _VERBS.values()},
        choices=CHOICES,
        lives=LIVES,
        typed=typed,
        error=error,
    )


def _steps(decision: Decision) -> list[tuple[str, str]]:
    """Without those that say how to answer, which the form does."""
    told = ("assay approve", "assay reject", "fix-spec and", "investigate freezes", "skip --test")
    steps = zip(decision.follow_up, parts.steps(decision), strict=True)
    return [shown for step, shown in steps if not (step.owner == PERSON and step.action.startswith(told))]
