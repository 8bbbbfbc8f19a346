"""The page of one uploaded file."""

import contextlib

from msgspec import structs
from starlette.responses import Response

from assay.data_gate import review, withdrawal
from assay.data_gate.answers.stored import UploadOptions
from assay.data_gate.partners.encodings import ENCODINGS
from assay.data_gate.review_queue import queues_of
from assay.data_gate.uploads import storage, views
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest
from assay.server.paging import paginate
from assay.server.sheets import unread
from assay.server.sheets.grid import SELECTIONS, grid_of, leaves_in
from assay.server.sheets.lookup import find_uploads, number_or_zero
from assay.server.urls import redirect

LINES_A_PAGE = 100
_MOST_ANSWERS = 200


def show(request: PageRequest) -> Response:
    with request.acting() as directory:
        sheet = views.open_upload(find_uploads(request, directory)[0], directory)
        step = withdrawal.last_step(directory)
    if not sheet.results:
        return unread.show(request, sheet)
    tab = min(number_or_zero(request, "tab"), len(sheet.results) - 1)
    result = sheet.results[tab]
    queued = [flag for flag in sheet.queued if flag.sheet == result.sheet]
    selection = request.param("show") if request.param("show") in SELECTIONS else ""
    leaves, page, pages = paginate(leaves_in(result, selection), number_or_zero(request, "page"), LINES_A_PAGE)
    return request.render(
        "sheets/sheet.html",
        sheet=sheet,
        upload=sheet.upload,
        result=result,
        tab=tab,
        rows=len(result.view.units(0)),
        recovered=sum(len(solved.cells) for solved in result.solved),
        grid=grid_of(result, leaves, result.flags if sheet.is_stale else queued),
        answers=[(withdrawal.name_of(each.answer), each) for each in sheet.answers[tab][::-1][:_MOST_ANSWERS]],
        step=step if step and any(filed.name in queues_of(sheet.upload) for filed in step[1].filings) else None,
        said=request.param("said"),
        selection=selection,
        page=page,
        pages=pages,
        encodings=ENCODINGS,
    )


def read_again(request: PageRequest) -> Response:
    chosen = {name: text for name in UploadOptions.__struct_fields__ if (text := request.param(name))}
    if chosen.get("encoding", "") not in ("", *ENCODINGS) or any(len(text) > 300 for text in chosen.values()):
        raise HttpError(400, "that is not among the choices", "go back, and choose from the list")
    with request.acting() as directory:
        upload = find_uploads(request, directory)[0].upload
        storage.read_again(upload, structs.replace(upload.options, **chosen), directory)
    return redirect(f"/sheets/files/{upload.id}")


def take_back(request: PageRequest) -> Response:
    with request.acting() as directory:
        upload = find_uploads(request, directory)[0].upload
        with contextlib.suppress(review.SettledError):
            withdrawal.take_back(upload, number_or_zero(request, "tab"), request.param("group"), directory)
    return redirect(f"/sheets/files/{upload.id}", tab=number_or_zero(request, "tab"))
