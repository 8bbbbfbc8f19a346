"""The review pages, which ask one question at a time. A person's position is kept in the URL alone."""

import contextlib
from pathlib import Path

from starlette.responses import Response

from assay.core.errors import AssayError
from assay.data_gate import review
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import views
from assay.data_gate.uploads.views import UploadStatus
from assay.server.page_request import PageRequest
from assay.server.sheets import words
from assay.server.sheets.grid import grid_of, leaves_at
from assay.server.sheets.lookup import number_or_zero
from assay.server.sheets.question import ReviewQuestion
from assay.server.urls import redirect

_REVIEW = "/sheets/review"
_MOST_LINES = 6
_MOST_SUGGESTIONS = 200
_MAX_TYPED = 2000


def ask(request: PageRequest, problem: str = "") -> Response:
    with request.acting() as directory:
        scope, groups = _in_scope(request, directory)
        at, part = _position(request, groups)
        question = ReviewQuestion(groups[at], part) if at < len(groups) else None
        step = review.last_step(directory)
        source = None
        grid = None
        if question:
            sheet = question.flags[0].sheet
            if source := views.result_behind(sheet, question.group.id, directory):
                flags = [flag for flag in question.flags if flag.sheet == sheet][:_MOST_LINES]
                grid = grid_of(source[1], leaves_at(source[1], [flag.row for flag in flags if flag.row]), flags)
    return request.render(
        "sheets/question.html" if question else "sheets/reviewed.html",
        422 if problem else 200,
        question=question,
        at=at,
        total=len(groups),
        suggestions=sum(bool(group.suggested) for group in groups),
        scope=scope,
        of=request.param("of") if scope else "",
        upload=source and source[0],
        grid=grid,
        step=step,
        said=request.param("said"),
        problem=problem,
        typed=request.param("typed")[:_MAX_TYPED],
        remember=bool(request.param("remember")),
    )


def answer(request: PageRequest) -> Response:
    position = {name: request.param(name) for name in ("of", "at", "group", "part")}
    with request.acting() as directory:
        groups = _in_scope(request, directory)[1]
        at, part = _position(request, groups)
        question = ReviewQuestion(groups[at], part) if at < len(groups) else None
        if question is None or question.fingerprint != request.param("seen") or not question.group.first.field_id:
            return redirect(_REVIEW, **position, said="changed")
        group = question.group
        value = _answer_in(request, question)
        if problem := _problem_with(value, group):
            return ask(request, problem)
        remember = bool(request.param("remember")) and group.can_be_remembered and not part
        try:
            review.answer(group, value, directory, flags=question.flags, remember=remember, may_undo=True)
        except review.SettledError:
            return redirect(_REVIEW, **position, said="changed")
    return redirect(_REVIEW, **(position if part else {"of": position["of"], "at": at}), said="saved")


def suggestions(request: PageRequest) -> Response:
    with request.acting() as directory:
        scope, groups = _in_scope(request, directory)
    questions = [ReviewQuestion(group, 0) for group in groups if group.suggested]
    return request.render(
        "sheets/suggestions.html",
        questions=questions[:_MOST_SUGGESTIONS],
        total=len(questions),
        of=request.param("of") if scope else "",
    )


def accept(request: PageRequest) -> Response:
    """Accepts the ticked suggestions that have not changed since the page showed them."""
    ticked = set(request.form.getlist("seen"))
    with request.acting() as directory:
        groups = _in_scope(request, directory)[1]
        accepted = review.accept(
            [group for group in groups if ReviewQuestion(group, 0).fingerprint in ticked], directory
        )
    return redirect(_REVIEW, of=request.param("of"), said="changed" if len(accepted) < len(ticked) else "")


def undo(request: PageRequest) -> Response:
    with request.acting() as directory:
        try:
            step = review.undo(request.param("step"), directory)
        except review.SettledError:
            return redirect(_REVIEW, of=request.param("of"))
    return redirect(_REVIEW, of=request.param("of"), group=step.group, said="undone")


def remembered(request: PageRequest) -> Response:
    with request.acting() as directory:
        return request.render("sheets/remembered.html", aliases=review.aliases(directory))


def forget(request: PageRequest) -> Response:
    with request.acting() as directory, contextlib.suppress(review.SettledError):
        review.revoke(request.param("group"), directory)
    return redirect("/sheets/remembered")


def _in_scope(request: PageRequest, directory: Path) -> tuple[list[UploadStatus], list[ReviewGroup]]:
    """`of` is a file or an upload. It picks the groups, which the files of one upload may share."""
    scope = views.statuses([request.param("of")], directory) if request.param("of") else []
    wanted = {group for status in scope for group in status.questions}
    return scope, [group for group in review.waiting(directory) if not scope or group.id in wanted]


def _position(request: PageRequest, groups: list[ReviewGroup]) -> tuple[int, int]:
    """Returns the index of the group to ask about, and the number of its part."""
    at = next((at for at, group in enumerate(groups) if group.id == request.param("group")), None)
    if at is None:
        return number_or_zero(request, "at"), 0
    part = number_or_zero(request, "part")
    return (at, part) if not part or part <= len(groups[at].parts) else (at + 1, 0)


def _answer_in(request: PageRequest, question: ReviewQuestion) -> str | None:
    """Returns the answer in the form: None for "no value", and the suggestion if nothing was typed or picked."""
    if request.param("blank"):
        return None
    picked = next((option.value for option in question.options if option.key == request.param("pick")), "")
    typed = "" if picked or request.param("agree") else request.param("typed").strip()
    return typed or question.group.as_typed(picked or question.suggestion)


def _problem_with(value: str | None, group: ReviewGroup) -> str:
    advice = f"Give {words.expected_input(group.field)}." if group.field else "Choose one of the answers."
    if value == "":
        return advice
    if value and len(value) > _MAX_TYPED:
        return f"That is longer than {_MAX_TYPED:,} characters."
    try:
        group.read(value)
    except AssayError:
        return f"“{value}” does not fit. {advice}" if value else advice
    return ""
