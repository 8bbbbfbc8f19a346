"""The one place where an error becomes a response."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from assay.core.errors import AssayError
from assay.server.rendering import html

_STATUSES = {1: 409, 2: 400, 3: 409, 4: 503}  # by exit code


class DeniedError(AssayError):
    def __init__(self, status: int, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.status = status


def is_for_programs(request: Request) -> bool:
    path: str = request.scope["path"]
    return path in ("/mcp", "/healthz") or path.startswith("/api/")


def status_of(error: AssayError) -> int:
    return error.status if isinstance(error, DeniedError) else _STATUSES[error.exit_code]


def refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = DeniedError(error.status_code, error.detail)
    elif not isinstance(error, AssayError):
        error = DeniedError(500, "Assay itself failed", "the server's log has the traceback")
    status = status_of(error)
    if status == 503 and "assay.caller" not in request.scope:  # the cause names files and hosts
        error = DeniedError(
            status, "the ledger cannot be reached", "try again; assay ledger verify on the server says why"
        )
    if is_for_programs(request):
        response: Response = JSONResponse({"error": error.message, "remedy": error.remedy}, status)
    else:
        response = html("signin.html" if status == 401 else "refusal.html", status, error=error)
    response.headers.update({401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}.get(status, {}))
    return response
