"""Review: one question at a time. Where a person stands in it is all in the address."""

import contextlib
from pathlib import Path

from starlette.responses import Response

from assay.core.errors import AssayError
from assay.data_gate import review
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import views
from assay.data_gate.uploads.views import UploadStatus
from assay.server.page_request import Visit
from assay.server.sheets import words
from assay.server.sheets.grid import grid_of, leaves_at
from assay.server.sheets.lookup import address, go_to, number
from assay.server.sheets.question import ReviewQuestion

_HERE = "/sheets/review"
_MOST_LINES = 6
_MOST_SUGGESTIONS = 200
_MAX_TYPED = 2000


def ask(visit: Visit, problem: str = "") -> Response:
    with visit.seat() as directory:
        scope, groups = _in_scope(visit, directory)
        at, part = _place(visit, groups)
        question = ReviewQuestion(groups[at], part) if at < len(groups) else None
        step = review.last_step(directory)
        behind = None
        grid = None
        if question:
            sheet = question.flags[0].sheet
            if behind := views.result_behind(sheet, question.group.id, directory):
                flags = [one for one in question.flags if one.sheet == sheet][:_MOST_LINES]
                grid = grid_of(behind[1], leaves_at(behind[1], [one.row for one in flags if one.row]), flags)
    return visit.page(
        "sheets/question.html" if question else "sheets/reviewed.html",
        422 if problem else 200,
        question=question,
        at=at,
        total=len(groups),
        suggestions=sum(bool(group.suggested) for group in groups),
        scope=scope,
        of=visit.text("of") if scope else "",
        upload=behind and behind[0],
        grid=grid,
        step=step,
        said=visit.text("said"),
        problem=problem,
        typed=visit.text("typed")[:_MAX_TYPED],
        remember=bool(visit.text("remember")),
        address=address,
    )


def answer(visit: Visit) -> Response:
    here = {name: visit.text(name) for name in ("of", "at", "group", "part")}
    with visit.seat() as directory:
        groups = _in_scope(visit, directory)[1]
        at, part = _place(visit, groups)
        question = ReviewQuestion(groups[at], part) if at < len(groups) else None
        if question is None or question.fingerprint != visit.text("seen") or not question.group.first.field_id:
            return go_to(_HERE, **here, said="changed")
        group = question.group
        value = _given(visit, question)
        if problem := _problem_with(value, group):
            return ask(visit, problem)
        remember = bool(visit.text("remember")) and group.can_be_remembered and not part
        try:
            review.answer(group, value, directory, flags=question.flags, remember=remember, may_undo=True)
        except review.SettledError:
            return go_to(_HERE, **here, said="changed")
    return go_to(_HERE, **(here if part else {"of": here["of"], "at": at}), said="saved")


def suggestions(visit: Visit) -> Response:
    with visit.seat() as directory:
        scope, groups = _in_scope(visit, directory)
    questions = [ReviewQuestion(group, 0) for group in groups if group.suggested]
    return visit.page(
        "sheets/suggestions.html",
        questions=questions[:_MOST_SUGGESTIONS],
        total=len(questions),
        of=visit.text("of") if scope else "",
        address=address,
    )


def accept(visit: Visit) -> Response:
    """Those that are ticked, and are still as the page showed them."""
    ticked = set(visit.form.getlist("seen"))
    with visit.seat() as directory:
        groups = _in_scope(visit, directory)[1]
        accepted = review.accept(
            [group for group in groups if ReviewQuestion(group, 0).fingerprint in ticked], directory
        )
    return go_to(_HERE, of=visit.text("of"), said="changed" if len(accepted) < len(ticked) else "")


def undo(visit: Visit) -> Response:
    with visit.seat() as directory:
        try:
            step = review.undo(visit.text("step"), directory)
        except review.SettledError:
            return go_to(_HERE, of=visit.text("of"))
    return go_to(_HERE, of=visit.text("of"), group=step.group, said="undone")


def remembered(visit: Visit) -> Response:
    with visit.seat() as directory:
        return visit.page("sheets/remembered.html", aliases=review.aliases(directory))


def forget(visit: Visit) -> Response:
    with visit.seat() as directory, contextlib.suppress(review.SettledError):
        review.revoke(visit.text("group"), directory)
    return go_to("/sheets/remembered")


def _in_scope(visit: Visit, directory: Path) -> tuple[list[UploadStatus], list[ReviewGroup]]:
    """`of` is a file or an upload. It picks the groups, which the files of one upload may share."""
    scope = views.standings([visit.text("of")], directory) if visit.text("of") else []
    wanted = {group for one in scope for group in one.questions}
    return scope, [one for one in review.waiting(directory) if not scope or one.id in wanted]


def _place(visit: Visit, groups: list[ReviewGroup]) -> tuple[int, int]:
    """Which group, and which part of it."""
    at = next((at for at, one in enumerate(groups) if one.id == visit.text("group")), None)
    if at is None:
        return number(visit, "at"), 0
    part = number(visit, "part")
    return (at, part) if not part or part <= len(groups[at].matters) else (at + 1, 0)


def _given(visit: Visit, question: ReviewQuestion) -> str | None:
    """None is "no value"; nothing at all takes the suggestion."""
    if visit.text("blank"):
        return None
    picked = next((one.value for one in question.options if one.key == visit.text("pick")), "")
    typed = "" if picked or visit.text("agree") else visit.text("typed").strip()
    return typed or question.group.as_typed(picked or question.suggestion)


def _problem_with(value: str | None, group: ReviewGroup) -> str:
    advice = f"Give {words.wanted(group.field)}." if group.field else "Choose one of the answers."
    if value == "":
        return advice
    if value and len(value) > _MAX_TYPED:
        return f"That is longer than {_MAX_TYPED:,} characters."
    try:
        group.read(value)
    except AssayError:
        return f"“{value}” does not fit. {advice}" if value else advice
    return ""
