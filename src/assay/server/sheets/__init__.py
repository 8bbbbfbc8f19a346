"""Sheets, for a clerk who never opens a terminal."""

from starlette.routing import Route

from assay.server.sheets import downloading, one_sheet, reviewing, uploading
from assay.server.visits import get, post

ROUTES: tuple[Route, ...] = (
    get("/sheets", uploading.overview),
    post("/sheets", uploading.receive, uploading.MAX_UPLOAD),
    get("/sheets/uploads/{id}", uploading.batch),
    get("/sheets/uploads/{id}/result.{kind}", downloading.download),
    post("/sheets/uploads/{id}/remove", uploading.remove),
    get("/sheets/files/{id}", one_sheet.show),
    get("/sheets/files/{id}/result.{kind}", downloading.download),
    post("/sheets/files/{id}/read", one_sheet.read_again),
    post("/sheets/files/{id}/take-back", one_sheet.take_back),
    post("/sheets/files/{id}/remove", uploading.remove),
    get("/sheets/review", reviewing.ask),
    post("/sheets/review", reviewing.answer),
    post("/sheets/review/undo", reviewing.undo),
    get("/sheets/suggestions", reviewing.suggestions),
    post("/sheets/suggestions", reviewing.accept),
    get("/sheets/remembered", reviewing.remembered),
    post("/sheets/remembered", reviewing.forget),
)
