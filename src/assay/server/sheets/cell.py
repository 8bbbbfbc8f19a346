"""The page on which a person changes one value of a sheet's table."""

from bisect import bisect_left
from pathlib import Path

from starlette.responses import Response

from assay.data_gate import corrections, review
from assay.data_gate.answers.stored import Upload
from assay.data_gate.corrections import FilledCell
from assay.data_gate.results.result import SheetResult
from assay.data_gate.uploads import views
from assay.data_gate.vocabulary import COLOUR_KEY, as_text
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest
from assay.server.sheets import words
from assay.server.sheets.file import LINES_A_PAGE
from assay.server.sheets.grid import grid_of, leaves_at
from assay.server.sheets.lookup import find_uploads, number_or_zero
from assay.server.urls import redirect

_CHANGED = "Your value was not saved, because the cell changed while it was on your screen. This is how it is now."


def show(request: PageRequest, problem: str = "") -> Response:
    with request.acting() as directory:
        upload, tab, result, cell = _find(request, directory)
    flag = cell.group.first
    field = cell.group.field
    assert field
    value = as_text(cell.reading.value)
    return request.render(
        "sheets/cell.html",
        422 if problem else 200,
        upload=upload,
        tab=tab,
        page=_page_of(result, cell),
        cell=cell,
        value=value,
        title=words.title_of(flag.field or "", field),
        source=COLOUR_KEY.get(cell.reading.origin),
        wanted=words.expected_input(field),
        grid=grid_of(result, leaves_at(result, [flag.row or 0]), []),
        problem=problem,
        typed=request.param("typed")[: words.MAX_TYPED] if problem else value and cell.group.as_typed(value),
    )


def change(request: PageRequest) -> Response:
    with request.acting() as directory:
        upload, tab, result, cell = _find(request, directory)
        typed = None if request.param("blank") else request.param("typed").strip()
        problem = _CHANGED if cell.fingerprint != request.param("seen") else words.problem_with(typed, cell.group)
        if problem:
            return show(request, problem)
        try:
            corrections.change(upload, tab, cell, typed, directory)
        except review.SettledError:
            return show(request, _CHANGED)
        if failed := review.failing_after(cell.group.flags, directory):
            return redirect("/sheets/review", of=upload.id, group=failed, said="saved")
    return redirect(f"/sheets/files/{upload.id}", tab=tab, page=_page_of(result, cell), said="saved")


def _find(request: PageRequest, directory: Path) -> tuple[Upload, int, SheetResult, FilledCell]:
    sheet = views.open_upload(find_uploads(request, directory)[0], directory)
    tab = number_or_zero(request, "tab")
    if tab < len(sheet.results) and (cell := corrections.cell_at(sheet.results[tab], request.param("cell"))):
        return sheet.upload, tab, sheet.results[tab], cell
    raise HttpError(404, "the table has no such cell", "go back, and give its column's letter and its row, such as D5")


def _page_of(result: SheetResult, cell: FilledCell) -> int:
    (leaf,) = leaves_at(result, [cell.group.first.row or 0])
    return bisect_left(result.view.leaves, leaf) // LINES_A_PAGE + 1
