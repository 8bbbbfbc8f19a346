"""The page of one decision, with its evidence and the form that answers it."""

from itertools import chain
from pathlib import PurePosixPath

from msgspec import Struct
from starlette.responses import Response

from assay.core.arbiter import LAST_WORD, RULE_NAMES
from assay.core.claims import BASE, PARTIAL, TESTS_PASS
from assay.core.decision import PERSON, Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.judge.answers import LaterAnswer, later_answers
from assay.judge.approvals import Approval, approvals_of
from assay.judge.decide import StoredDecision, read_decision, read_stored_decision
from assay.ledger.entry import Entry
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
from assay.server.witness.answers import answers_to_pushed
from assay.tasks import waiting
from assay.tasks.handover import ANSWER_HELP
from assay.tasks.inbox.item import InboxItem, inbox_item

_VERBS: dict[str, Verb] = {"approve": "approve", "reject": "reject"}


class _DecisionRecord(Struct, frozen=True):
    """All that is on record about one decision."""

    origin: str
    entry: Entry
    stored: StoredDecision
    decision: Decision  # with its tools' results
    texts: dict[str, str | None]
    item: InboxItem
    later_answers: list[LaterAnswer]  # the newest first
    earlier_answers: list[Approval]  # to its case, before it was decided
    reported: list[Approval]  # unsigned approvals that only a push tells of, which an agent may have given
    answer_ids: list[str]  # of all those
    unfetched: set[str]  # the ids of answers given here that the pushed ledger does not have yet

    @property
    def failing(self) -> list[str]:
        findings = (finding for receipt in self.decision.tool_results for finding in receipt.findings)
        return list(dict.fromkeys(finding.test for finding in findings if finding.test and finding.code == "failed"))

    @property
    def answer(self) -> Approval | None:
        """The one that counts."""
        return next((answer.approval for answer in self.later_answers if not answer.void), None)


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
        return _page(request, _read(request), form, error)  # another answer may have come meanwhile
    return redirect("/decisions", record.entry.id, origin=record.origin)


def _read(request: PageRequest) -> _DecisionRecord:
    with ledger_for(request, origin := request.param("origin")) as ledger:
        entry = find_entry(ledger, request.param("id"))
        stored = read_stored_decision(entry)
        decision = read_decision(ledger, entry)
        texts = texts_of(ledger, decision)
        item = inbox_item(ledger, origin, entry, stored)
        in_the_ledger = approvals_of(ledger, entry.key)
    given_here = answers_to_pushed(request.team, request.project, origin, decision.case_key) if origin else []
    ids_here = {answer.id for answer in given_here}
    others = [answer for answer in in_the_ledger if answer.id not in ids_here]
    reported = [answer for answer in others if origin and not waiting.is_believed(answer, entry, stored)]
    answers = [*given_here, *(answer for answer in others if answer not in reported)]
    later = later_answers(stored, answers)
    later_ids = {answer.approval.id for answer in later}
    return _DecisionRecord(
        origin=origin,
        entry=entry,
        stored=stored,
        decision=decision,
        texts=texts,
        item=item,
        later_answers=later,
        earlier_answers=[answer for answer in answers if answer.id not in later_ids],
        reported=reported,
        answer_ids=[answer.id for answer in (*answers, *reported)],
        unfetched=ids_here - {answer.id for answer in in_the_ledger},
    )


def _page(request: PageRequest, record: _DecisionRecord, form: AnswerForm, error: AssayError | None = None) -> Response:
    stored = record.stored
    decision = record.decision
    state = request.watch.refresh("")  # the project's own ledger has the answers to pushed decisions too
    if record.origin:
        state = request.watch.refresh(record.origin)
    is_listed = request.watch.is_waiting(record.origin, record.entry.id)
    needs_a_person = is_listed or waiting.needs_a_person(stored)
    is_for_review = waiting.needs_only_review(stored)
    is_waiting = state.inbox_is_behind or is_for_review or is_listed
    is_on_code = waiting.topic_of(stored) == TESTS_PASS
    folder = str(PurePosixPath(record.entry.worktree, record.entry.project))
    return request.render(
        "decision.html",
        status_of(error) if error else 200,
        record=record,
        decision=decision,
        state=state,
        title=record.item.question if is_on_code and needs_a_person else decision.conflict,
        is_on_code=is_on_code,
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
        is_open=needs_a_person and is_waiting and record.answer is None,
        is_superseded=needs_a_person and not is_waiting and not record.later_answers,
        is_for_review=is_for_review,
        is_partial=PARTIAL in stored.case.context,
        is_accepted=decision.decision is Outcome.PROCEED and decision.grounds[0].rule != LAST_WORD,
        needs_a_signature=waiting.needs_a_signature(stored),
        folder=folder,
        commands=_commands(record, form, folder),
        choices=CHOICES,
        expiry_days=EXPIRY_DAYS,
        form=form,
        error=error,
    )


def _commands(record: _DecisionRecord, form: AnswerForm, folder: str) -> dict[Verb, str]:
    """A CI job's ledger is gone, so its change is signed in a checkout of the branch."""
    case = record.stored.case
    if record.item.is_from_ci and BASE in case.context:
        return {"approve": form.command("approve", f"--base={case.context[BASE]}", record.entry.project, ())}
    return {verb: form.command(verb, record.entry.id, folder, case.answers) for verb in _VERBS.values()}


def _steps(decision: Decision) -> list[tuple[str, str]]:
    """Returns the next steps, except those that say how to answer: the form does that."""
    covered_by_the_form = ("assay approve", "assay reject", *chain(*ANSWER_HELP.values()))
    steps = zip(decision.follow_up, phrasing.steps(decision), strict=True)
    return [
        shown for step, shown in steps if not (step.owner == PERSON and step.action.startswith(covered_by_the_form))
    ]
