"""Downloads the result of one file, or of a whole upload."""

import re
from urllib.parse import quote

from starlette.responses import Response

from assay.data_gate.uploads import views
from assay.data_gate.uploads.names import split
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest
from assay.server.sheets.lookup import find_uploads

_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}


def download(request: PageRequest) -> Response:
    if (kind := request.param("kind")) not in _TYPES:
        raise HttpError(404, "there is no such kind of result", "download it as Excel, CSV or Parquet")
    with request.acting() as directory:
        statuses = find_uploads(request, directory)
        # One that is shown as unread is left out. One that is shown as read must not go missing in silence.
        sheets = [views.open_upload(status, directory) for status in statuses if not status.upload.trouble]
    for sheet in sheets:
        if sheet.trouble:
            raise HttpError(409, f"{sheet.upload.name} can no longer be read", "open it under Sheets to see why")
    if not (results := [result for sheet in sheets for result in sheet.results]):
        raise HttpError(409, "nothing has been read, so there is no result", "open it under Sheets to see why")
    first = statuses[0].upload
    is_batch = request.param("id") == first.batch
    stem = f"sheets {first.date:%Y-%m-%d %H.%M}" if is_batch else split(first.name)[0]
    contents = views.export_bytes(results, f".{kind}", name_sheets=is_batch or len(results) > 1)
    return Response(contents, 200, {"content-disposition": attachment(f"{stem} result.{kind}")}, _TYPES[kind])


def attachment(name: str) -> str:
    """Gives the real name, and one in plain ASCII for older clients, as RFC 6266 advises."""
    plain = re.sub(r"[^A-Za-z0-9 ._()-]", "_", name)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
