"""The result of one file, or of a whole upload."""

import re
from urllib.parse import quote

from starlette.responses import Response

from assay.data_gate.uploads import views
from assay.data_gate.uploads.names import split
from assay.server.errors import DeniedError
from assay.server.page_request import Visit
from assay.server.sheets.lookup import named

_TYPES = {"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "csv": "text/csv; charset=utf-8"}


def download(visit: Visit) -> Response:
    if (kind := visit.text("kind")) not in _TYPES:
        raise DeniedError(404, "there is no such kind of result", "download it as Excel or CSV")
    with visit.seat() as directory:
        standings = named(visit, directory)
        # One that is shown as unread is left out. One that is shown as read must not go missing in silence.
        sheets = [views.opened(one, directory) for one in standings if not one.upload.trouble]
    for one in sheets:
        if one.trouble:
            raise DeniedError(409, f"{one.upload.name} can no longer be read", "open it under Sheets to see why")
    if not (results := [one.result for one in sheets if one.result]):
        raise DeniedError(409, "nothing has been read, so there is no result", "open it under Sheets to see why")
    first = standings[0].upload
    is_batch = visit.text("id") == first.batch
    stem = f"sheets {first.date:%Y-%m-%d %H.%M}" if is_batch else split(first.name)[0]
    contents = views.exported(results, f".{kind}", name_sheets=is_batch)
    return Response(contents, 200, {"content-disposition": _attachment(f"{stem} result.{kind}")}, _TYPES[kind])


def _attachment(name: str) -> str:
    """RFC 6266: the real name, and one in plain ASCII for clients that know no better."""
    plain = re.sub(r"[^A-Za-z0-9 ._()-]", "_", name)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
