"""Links between the pages."""

from urllib.parse import quote, urlencode

from starlette.responses import RedirectResponse

from assay.ledger.entry import Entry, EntryKind


def url_for(path: str, name: str = "", /, **query: object) -> str:
    """Adds `name` to the path as its last part, and leaves out empty parameters."""
    if name:
        path += f"/{quote(name, safe='')}"
    parameters = urlencode({key: value for key, value in query.items() if value})
    return f"{path}?{parameters}" if parameters else path


def entry_url(entry: Entry, origin: str) -> str:
    return url_for("/decisions" if entry.kind == EntryKind.DECISION else "/ledger", entry.id, origin=origin)


def redirect(path: str, name: str = "", /, **query: object) -> RedirectResponse:
    return RedirectResponse(url_for(path, name, **query), 303)
