"""A signed-in person's request for a page."""

import contextlib
import hmac
from collections.abc import Callable
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from assay.server.auth import caller_of
from assay.server.errors import DeniedError
from assay.server.rendering import html
from assay.server.sessions import csrf_for
from assay.server.site import Site

MAX_FORM = 1 << 20
MOST_FILES = 500


class Visit:
    def __init__(self, request: Request, form: FormData) -> None:
        caller = caller_of(request)
        self.request = request
        self.form = form
        self.site: Site = request.app.state.site
        self.project = caller.token.project
        self.person = caller.token.name
        self.csrf = csrf_for(caller.secret)

    def text(self, name: str) -> str:
        """A part of the path, a field of the form, or a parameter of the query."""
        value = self.request.path_params.get(name) or self.form.get(name) or self.request.query_params.get(name, "")
        return value if isinstance(value, str) else ""

    def seat(self, origin: str = "") -> contextlib.AbstractContextManager[Path]:
        if origin and origin not in self.site.team.origins(self.project):
            raise DeniedError(404, "no such ledger was pushed to this project")
        return self.site.team.seat(self.project, self.person, is_agent=False, origin=origin)

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        return html(template, status, visit=self, **values)


def get(path: str, handler: Callable[[Visit], Response]) -> Route:
    return Route(path, lambda request: handler(Visit(request, FormData())), name=path)


def post(path: str, handler: Callable[[Visit], Response], limit: int = MAX_FORM) -> Route:
    """The form must have `visit.csrf` in a field named csrf."""

    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=MOST_FILES) as form:
            visit = Visit(request, form)
            sent = form.get("csrf")
            if not isinstance(sent, str) or not hmac.compare_digest(sent.encode(), visit.csrf.encode()):
                raise DeniedError(403, "the form did not come from this sign-in", "load the page again, and resend it")
            return await run_in_threadpool(handler, visit)

    return Route(path, endpoint, methods=["POST"], max_body_size=limit)
