"""The review pages, which ask one question at a time. A person's position is kept in the URL alone."""

import contextlib

from starlette.responses import Response

from assay.data_gate import review, withdrawal
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import views
from assay.server.page_request import PageRequest
from assay.server.sheets import words
from assay.server.sheets.grid import grid_of, leaves_at
from assay.server.sheets.lookup import in_scope, number_or_zero
from assay.server.sheets.question import ReviewQuestion
from assay.server.urls import redirect

_REVIEW = "/sheets/review"
_MOST_LINES = 6


def ask(request: PageRequest, problem: str = "") -> Response:
    with request.acting() as directory:
        scope, groups = in_scope(request, directory)
        at, part = _position(request, groups)
        question = ReviewQuestion(groups[at], part) if at < len(groups) else None
        step = withdrawal.last_step(directory)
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
        typed=request.param("typed")[: words.MAX_TYPED],
        remember=bool(request.param("remember") if problem else question and question.group.may_be_a_habit),
    )


def answer(request: PageRequest) -> Response:
    position = {name: request.param(name) for name in ("of", "at", "group", "part")}
    with request.acting() as directory:
        groups = in_scope(request, directory)[1]
        at, part = _position(request, groups)
        question = ReviewQuestion(groups[at], part) if at < len(groups) else None
        if question is None or question.fingerprint != request.param("seen"):
            return redirect(_REVIEW, **position, said="changed")
        group = question.group
        drop = bool(request.param("drop")) and group.can_drop_rows
        if not (group.first.field_id or drop):
            return redirect(_REVIEW, **position, said="changed")
        value = None if drop else _answer_in(request, question)
        if not drop and (problem := words.problem_with(value, group)):
            return ask(request, problem)
        said = "saved"
        remember = bool(request.param("remember")) and group.can_be_remembered and not part
        if remember and request.param("remember") == "habit":  # the box was ticked before the answer was known
            remember = group.is_a_habit(group.read(value))
            said = "saved" if remember else "saved-here"
        try:
            review.answer(group, value, directory, flags=question.flags, remember=remember, drop=drop)
        except review.SettledError:
            return redirect(_REVIEW, **position, said="changed")
        if failed := review.failing_after(question.flags, directory):
            return redirect(_REVIEW, of=position["of"], at=at, group=failed, said=said)
    return redirect(_REVIEW, **(position if part else {"of": position["of"], "at": at}), said=said)


def undo(request: PageRequest) -> Response:
    """Goes back to the question, or to the table if the form was on a file's page."""
    with request.acting() as directory:
        try:
            step = withdrawal.undo(request.param("step"), directory)
        except review.SettledError:
            step = None
        files = views.statuses([request.param("of")], directory) if request.param("tab") else []
    said = "undone" if step else ""
    if files:
        where = {name: number_or_zero(request, name) for name in ("tab", "page")}
        return redirect(f"/sheets/files/{files[0].upload.id}", **where, said=said)
    return redirect(
        _REVIEW, of=request.param("of"), group=step.group if step and not step.suggestions else "", said=said
    )


def remembered(request: PageRequest) -> Response:
    with request.acting() as directory:
        return request.render("sheets/remembered.html", aliases=review.aliases(directory))


def forget(request: PageRequest) -> Response:
    with request.acting() as directory, contextlib.suppress(review.SettledError):
        withdrawal.revoke(request.param("group"), directory, only_remembered=True)
    return redirect("/sheets/remembered")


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
