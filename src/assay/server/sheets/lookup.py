"""What an address names, and the way to another."""

from pathlib import Path
from urllib.parse import urlencode

from starlette.responses import RedirectResponse

from assay.data_gate.uploads import views
from assay.data_gate.uploads.views import UploadStatus
from assay.server.errors import DeniedError
from assay.server.page_request import Visit


def named(visit: Visit, directory: Path) -> list[UploadStatus]:
    """One file, or all of an upload."""
    if found := views.standings([visit.text("id")], directory):
        return found
    raise DeniedError(404, "there is no such sheet here", "it may have been removed; see Sheets")


def number(visit: Visit, name: str, otherwise: int = 0) -> int:
    text = visit.text(name)
    return int(text) if text.isdecimal() and len(text) < 10 else otherwise


def address(path: str, **query: object) -> str:
    return f"{path}?{urlencode({name: one for name, one in query.items() if one})}".removesuffix("?")


def go_to(path: str, **query: object) -> RedirectResponse:
    return RedirectResponse(address(path, **query), 303)
