"""The pages that take uploads and list them."""

from starlette.datastructures import UploadFile
from starlette.responses import Response

from assay.data_gate import review
from assay.data_gate.uploads import partners, storage, views
from assay.data_gate.uploads.parse import MAX_SIZE, READABLE
from assay.server.page_request import MOST_FILES, PageRequest
from assay.server.paging import paginate
from assay.server.sheets.lookup import find_uploads, number_or_zero
from assay.server.urls import redirect

MAX_UPLOAD = 250 << 20  # so that a file which is too large can arrive beside good ones, and be named
_BATCHES_A_PAGE = 15


def overview(request: PageRequest, problem: str = "") -> Response:
    with request.acting() as directory:
        catalog = partners.catalog(directory)
        shown, page, pages = paginate(views.batches(directory), number_or_zero(request, "page"), _BATCHES_A_PAGE)
        statuses = views.statuses(shown, directory)
        groups = review.waiting(directory)
    batches = [members for name in shown if (members := [status for status in statuses if status.upload.batch == name])]
    return request.render(
        "sheets/overview.html",
        400 if problem else 200,
        problem=problem,
        profiles=[plan.name for plan in catalog.plans],
        broken=catalog.broken,
        batches=batches,
        page=page,
        pages=pages,
        questions=len(groups),
        open_sheets=list(dict.fromkeys(flag.sheet for group in groups for flag in group.flags)),
        suffixes=READABLE,
        most_bytes=MAX_UPLOAD,
        most_each=MAX_SIZE,
        most_files=MOST_FILES,
    )


def receive(request: PageRequest) -> Response:
    sent = request.form.getlist("files")
    if not (
        files := [(field.filename, field.file) for field in sent if isinstance(field, UploadFile) and field.filename]
    ):
        return overview(request, "Choose at least one file first.")
    with request.acting() as directory:
        first, *others = storage.receive(files, directory, _sizes_of_unsent(request))
    return redirect(f"/sheets/uploads/{first.batch}" if others else f"/sheets/files/{first.id}")


def _sizes_of_unsent(request: PageRequest) -> dict[int, int]:
    """In place of a file that is too large, drop.js sends an empty one of that name, and says how large it is."""
    sizes = enumerate(request.param("sizes").split(), 1)
    return {at: int(size) for at, size in sizes if size.isdecimal() and len(size) < 16 and int(size) > MAX_SIZE}


def batch(request: PageRequest) -> Response:
    with request.acting() as directory:
        statuses = find_uploads(request, directory)
    questions = {group for status in statuses for group in status.questions}
    return request.render("sheets/batch.html", statuses=statuses, questions=len(questions))


def remove(request: PageRequest) -> Response:
    with request.acting() as directory:
        storage.remove([status.upload for status in find_uploads(request, directory)], directory)
    return redirect("/sheets")
