"""One file's page."""

import contextlib

from msgspec import structs
from starlette.responses import Response

from assay.data_gate import review
from assay.data_gate.answers.stored import UploadOptions
from assay.data_gate.uploads import storage, views
from assay.data_gate.uploads.parse import ENCODINGS
from assay.server.errors import DeniedError
from assay.server.page_request import Visit
from assay.server.sheets.grid import SELECTIONS, grid_of, leaves_in
from assay.server.sheets.lookup import address, go_to, named, number

LINES_A_PAGE = 100
_MOST_ANSWERS = 200


def show(visit: Visit) -> Response:
    with visit.seat() as directory:
        sheet = views.opened(named(visit, directory)[0], directory)
    if (result := sheet.result) is None:
        return visit.page("sheets/trouble.html", upload=sheet.upload, trouble=sheet.trouble, encodings=ENCODINGS)
    selection = visit.text("show") if visit.text("show") in SELECTIONS else ""
    leaves = leaves_in(result, selection)
    pages = max(1, -(-len(leaves) // LINES_A_PAGE))
    page = min(max(1, number(visit, "page")), pages)
    return visit.page(
        "sheets/sheet.html",
        sheet=sheet,
        upload=sheet.upload,
        rows=len(result.view.units(0)),
        recovered=sum(len(one.cells) for one in result.solved),
        grid=grid_of(
            result,
            leaves[(page - 1) * LINES_A_PAGE : page * LINES_A_PAGE],
            result.flags if sheet.is_stale else sheet.queued,
        ),
        answers=sheet.answers[-_MOST_ANSWERS:],
        selection=selection,
        page=page,
        pages=pages,
        encodings=ENCODINGS,
        address=address,
    )


def read_again(visit: Visit) -> Response:
    chosen = {name: text for name in UploadOptions.__struct_fields__ if (text := visit.text(name))}
    if chosen.get("encoding", "") not in ("", *ENCODINGS) or any(len(text) > 300 for text in chosen.values()):
        raise DeniedError(400, "that is not among the choices", "go back, and choose from the list")
    with visit.seat() as directory:
        upload = named(visit, directory)[0].upload
        storage.read_again(upload, structs.replace(upload.manner, **chosen), directory)
    return go_to(f"/sheets/files/{upload.id}")


def take_back(visit: Visit) -> Response:
    with visit.seat() as directory:
        upload = named(visit, directory)[0].upload
        if upload.observation_hash:
            with contextlib.suppress(review.SettledError):
                review.revoke(visit.text("group"), directory, only=upload.observation_hash)
    return go_to(f"/sheets/files/{upload.id}")
