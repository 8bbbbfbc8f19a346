"""The pages that upload, review and download sheets, for someone who never opens a terminal."""

from assay.server.page_request import get, post
from assay.server.sheets import cell, download, file, profile_pages, review_pages, suggestions, unread, upload

ROUTES = (
    get("/sheets", upload.overview),
    post("/sheets", upload.receive, upload.MAX_UPLOAD),
    get("/sheets/uploads/{id}", upload.batch),
    get("/sheets/uploads/{id}/result.{kind}", download.download),
    post("/sheets/uploads/{id}/remove", upload.remove),
    get("/sheets/files/{id}", file.show),
    get("/sheets/files/{id}/result.{kind}", download.download),
    post("/sheets/files/{id}/read", file.read_again),
    get("/sheets/files/{id}/cell", cell.show),
    post("/sheets/files/{id}/cell", cell.change),
    post("/sheets/files/{id}/take-back", file.take_back),
    post("/sheets/files/{id}/remove", upload.remove),
    get("/sheets/files/{id}/setup", profile_pages.set_up),
    post("/sheets/files/{id}/setup", profile_pages.create),
    get("/sheets/files/{id}/match", unread.match),
    post("/sheets/files/{id}/match", unread.confirm),
    get("/sheets/profiles", profile_pages.listing),
    get("/sheets/profiles/edit", profile_pages.edit),
    post("/sheets/profiles/edit", profile_pages.update),
    get("/sheets/profiles/download", profile_pages.download),
    post("/sheets/profiles/remove", profile_pages.remove),
    post("/sheets/profiles/forget", profile_pages.forget),
    get("/sheets/review", review_pages.ask),
    post("/sheets/review", review_pages.answer),
    post("/sheets/review/undo", review_pages.undo),
    get("/sheets/suggestions", suggestions.show),
    post("/sheets/suggestions", suggestions.accept),
    get("/sheets/remembered", review_pages.remembered),
    post("/sheets/remembered", review_pages.forget),
)
