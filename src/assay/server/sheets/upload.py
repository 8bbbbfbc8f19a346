"""Taking files in, and listing what came."""

from starlette.datastructures import UploadFile
from starlette.responses import Response

from assay.core.errors import AssayError
from assay.data_gate import review
from assay.data_gate.uploads import storage, views
from assay.data_gate.uploads.parse import READABLE
from assay.server.page_request import MOST_FILES, Visit
from assay.server.sheets.lookup import go_to, named, number

MAX_UPLOAD = 100 << 20
_BATCHES_A_PAGE = 15


def overview(visit: Visit, problem: str = "") -> Response:
    with visit.seat() as directory:
        try:
            profiles = views.profile_names(directory)
            unready = None
        except AssayError as error:
            profiles = []
            unready = error
        every = views.batches(directory)
        pages = max(1, -(-len(every) // _BATCHES_A_PAGE))
        page = min(max(1, number(visit, "page")), pages)
        shown = every[(page - 1) * _BATCHES_A_PAGE :][:_BATCHES_A_PAGE]
        standings = views.standings(shown, directory)
        groups = review.waiting(directory)
    batches = [own for name in shown if (own := [one for one in standings if one.upload.batch == name])]
    return visit.page(
        "sheets/overview.html",
        400 if problem else 200,
        problem=problem,
        profiles=profiles,
        unready=unready,
        batches=batches,
        page=page,
        pages=pages,
        questions=len(groups),
        asking=list(dict.fromkeys(flag.sheet for one in groups for flag in one.flags)),
        suffixes=READABLE,
        most_bytes=MAX_UPLOAD,
        most_files=MOST_FILES,
    )


def receive(visit: Visit) -> Response:
    sent = visit.form.getlist("files")
    if not (files := [(one.filename, one.file) for one in sent if isinstance(one, UploadFile) and one.filename]):
        return overview(visit, "Choose at least one file first.")
    with visit.seat() as directory:
        try:
            views.profile_names(directory)
        except AssayError:
            return overview(visit, "Nothing was uploaded.")
        first, *others = storage.receive(files, directory)
    return go_to(f"/sheets/uploads/{first.batch}" if others else f"/sheets/files/{first.id}")


def batch(visit: Visit) -> Response:
    with visit.seat() as directory:
        standings = named(visit, directory)
    questions = {group for one in standings for group in one.questions}
    return visit.page("sheets/batch.html", standings=standings, questions=len(questions))


def remove(visit: Visit) -> Response:
    with visit.seat() as directory:
        storage.remove([one.upload for one in named(visit, directory)], directory)
    return go_to("/sheets")
