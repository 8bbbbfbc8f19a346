"""The page of one decision, with its evidence and the form that answers it."""

from itertools import chain
from pathlib import PurePosixPath

from msgspec import Struct, structs
from starlette.responses import Response

from assay.core.arbiter import LAST_WORD, RULE_NAMES
from assay.core.claims import PARTIAL
from assay.core.decision import PERSON, Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, approvals_of, listed_signer
from assay.judge.decide import StoredDecision, read_decision, read_stored_decision
from assay.ledger.entry import Entry
from assay.project.dates import in_utc
from assay.report import page, phrasing
from assay.report.load import texts_of
from assay.report.phrasing import MEANINGS
from assay.report.tags import Html, to_html
from assay.server.errors import status_of
from assay.server.page_request import PageRequest
from assay.server.pages.answer import record_answer
from assay.server.pages.claims import claim_card
from assay.server.pages.form import CHOICES, EXPIRY_DAYS, AnswerForm, Verb, read_form
from assay.server.pages.lookup import find_entry, ledger_for
from assay.server.urls import redirect
from assay.server.witness.copies import answers_to_pushed
from assay.tasks import waiting
from assay.tasks.handover import ANSWER_HELP

_VERBS: dict[str, Verb] = {"approve": "approve", "reject": "reject"}


class _DecisionRecord(Struct, frozen=True):
    """All that is on record about one decision."""

    origin: str
    entry: Entry
    stored: StoredDecision
    decision: Decision  # with its tools' results
    texts: dict[str, str | None]
    answers: list[Approval]  # to its case, the newest first
    reported: list[Approval]  # unsigned answers that only a push tells of, which an agent may have given
    unfetched: set[str]  # the ids of answers given here that the pushed ledger does not have yet

    @property
    def failing(self) -> list[str]:
        findings = (finding for receipt in self.decision.tool_results for finding in receipt.findings)
        return list(dict.fromkeys(finding.test for finding in findings if finding.test and finding.code == "failed"))

    @property
    def later_answers(self) -> list[Approval]:
        made = in_utc(self.decision.date)
        return [answer for answer in self.answers if answer.decision == self.entry.id or in_utc(answer.date) > made]


def show(request: PageRequest) -> Response:
    return _page(request, _read(request), AnswerForm())


def answer(request: PageRequest) -> Response:
    record = _read(request)
    form = read_form(request, record.stored.case.answers, record.failing)
    if request.param("answer") == "command":
        return _page(request, record, form)
    try:
        if (verb := _VERBS.get(request.param("answer"))) is None:
            raise AssayError("the answer is to approve or to reject", "use the form's buttons")
        if waiting.needs_a_signature(record.stored):
            raise AssayError("an answer to this case must be signed", "run the command below")
        form.check(verb, record.stored.case.answers)
        record_answer(request, record.origin, record.entry, verb, form)
    except AssayError as error:
        return _page(request, record, form, error)
    return redirect("/decisions", record.entry.id, origin=record.origin)


def _read(request: PageRequest) -> _DecisionRecord:
    with ledger_for(request, origin := request.param("origin")) as ledger:
        entry = find_entry(ledger, request.param("id"))
        stored = read_stored_decision(entry)
        decision = read_decision(ledger, entry)
        texts = texts_of(ledger, decision)
        answers = approvals_of(ledger, entry.key)
    given_here = answers_to_pushed(request.team, request.project, origin, decision.case_key) if origin else []
    ids_here = {answer.id for answer in given_here}
    unfetched = ids_here - {answer.id for answer in answers}
    answers = [
        structs.replace(answer, signer=listed_signer(answer, stored.policy) if answer.case_key == entry.key else None)
        for answer in answers
        if answer.id not in ids_here
    ]
    reported = [answer for answer in answers if origin and not answer.signer]
    answers = [*given_here, *(answer for answer in answers if answer not in reported)]
    answers.sort(key=lambda answer: in_utc(answer.date), reverse=True)
    return _DecisionRecord(origin, entry, stored, decision, texts, answers, reported, unfetched)


def _page(request: PageRequest, record: _DecisionRecord, form: AnswerForm, error: AssayError | None = None) -> Response:
    stored = record.stored
    decision = record.decision
    state = request.watch.refresh("")  # the project's own ledger has the answers to pushed decisions too
    if record.origin:
        state = request.watch.refresh(record.origin)
    needs_a_person = waiting.needs_a_person(stored)
    is_for_review = waiting.needs_only_review(stored)
    is_waiting = state.inbox_is_behind or is_for_review or request.watch.is_waiting(record.origin, record.entry.id)
    folder = str(PurePosixPath(record.entry.worktree, record.entry.project))
    return request.render(
        "decision.html",
        status_of(error) if error else 200,
        record=record,
        decision=decision,
        state=state,
        meaning=MEANINGS[Outcome.ESCALATE if needs_a_person else decision.decision],
        severity=waiting.severity_of(stored) if needs_a_person else "",
        topic=waiting.topic_of(stored),
        reason=phrasing.reason(decision),
        rule_names=RULE_NAMES,
        level_names=phrasing.LEVEL_NAMES,
        cards=[claim_card(decision, claim) for claim in decision.claims],
        findings=Html(to_html(page.findings(decision))),
        checks=Html(to_html(page.checks(decision))),
        grounds=page.grounds(decision),
        titles=page.TEXTS,
        texts={name: text and page.listing(text, name == "diff") for name, text in record.texts.items()},
        steps=_steps(decision),
        is_open=needs_a_person and is_waiting and not record.later_answers,
        is_superseded=needs_a_person and not is_waiting and not record.later_answers,
        is_for_review=is_for_review,
        is_partial=PARTIAL in stored.case.context,
        is_accepted=decision.decision is Outcome.PROCEED and decision.grounds[0].rule != LAST_WORD,
        needs_a_signature=waiting.needs_a_signature(stored),
        folder=folder,
        commands={verb: form.command(verb, record.entry.id, folder, stored.case.answers) for verb in _VERBS.values()},
        choices=CHOICES,
        expiry_days=EXPIRY_DAYS,
        form=form,
        error=error,
    )


def _steps(decision: Decision) -> list[tuple[str, str]]:
    """Returns the next steps, except those that say how to answer: the form does that."""
    covered_by_the_form = ("assay approve", "assay reject", *chain(*ANSWER_HELP.values()))
    steps = zip(decision.follow_up, phrasing.steps(decision), strict=True)
    return [
        shown for step, shown in steps if not (step.owner == PERSON and step.action.startswith(covered_by_the_form))
    ]
