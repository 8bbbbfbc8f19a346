"""The one place where an error becomes a response."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from assay.core.errors import AssayError
from assay.server.rendering import render_page
from assay.server.wanted_page import remember_page

_STATUSES = {1: 409, 2: 400, 3: 409, 4: 503}  # by exit code


class HttpError(AssayError):
    def __init__(self, status: int, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.status = status


def is_api_request(request: Request) -> bool:
    path: str = request.scope["path"]
    return path in ("/mcp", "/healthz") or path.startswith("/api/")


def status_of(error: AssayError) -> int:
    return error.status if isinstance(error, HttpError) else _STATUSES[error.exit_code]


def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = HttpError(error.status_code, error.detail)
    elif not isinstance(error, AssayError):
        error = HttpError(500, "Assay itself failed", "the server's log has the traceback")
    status = status_of(error)
    if status == 503 and "assay.credentials" not in request.scope:  # the cause names files and hosts
        error = HttpError(
            status, "the ledger cannot be reached", "try again; assay ledger verify on the server says why"
        )
    if is_api_request(request):
        response: Response = JSONResponse({"error": error.message, "remedy": error.remedy}, status)
    else:
        response = render_page("signin.html" if status == 401 else "refusal.html", status, error=error)
    if status == 401 and request.method == "GET" and not is_api_request(request):
        remember_page(request, response)
    response.headers.update({401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}.get(status, {}))
    return response
