"""Finds the uploads or the number that a URL names."""

from pathlib import Path

from assay.data_gate import review
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.uploads import views
from assay.data_gate.uploads.views import UploadStatus
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest


def find_uploads(request: PageRequest, directory: Path) -> list[UploadStatus]:
    """Returns one file, or all the files of an upload."""
    if statuses := views.statuses([request.param("id")], directory):
        return statuses
    raise HttpError(404, "there is no such sheet here", "it may have been removed; see Sheets")


def in_scope(request: PageRequest, directory: Path) -> tuple[list[UploadStatus], list[ReviewGroup]]:
    """`of` is a file or an upload. It picks the groups, which the files of one upload may share."""
    scope = views.statuses([request.param("of")], directory) if request.param("of") else []
    wanted = {group for status in scope for group in status.questions}
    return scope, [group for group in review.waiting(directory) if not scope or group.id in wanted]


def number_or_zero(request: PageRequest, name: str) -> int:
    text = request.param(name)
    return int(text) if text.isdecimal() and len(text) < 10 else 0
