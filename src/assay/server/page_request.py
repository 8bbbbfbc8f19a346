"""A signed-in person's request for a page, and the routes that take one."""

import contextlib
import hmac
from collections.abc import Callable
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from assay.server.auth import credentials_of
from assay.server.errors import HttpError
from assay.server.rendering import render_page
from assay.server.sessions import csrf_for
from assay.server.site import Site
from assay.server.team import Team
from assay.server.watch.project import ProjectWatch

MAX_FORM = 1 << 20
MOST_FILES = 500


class PageRequest:
    def __init__(self, http: Request, form: FormData) -> None:
        credentials = credentials_of(http)
        self.http = http
        self.form = form
        self.site: Site = http.app.state.site
        self.team: Team = self.site.team
        self.project = credentials.token.project
        self.person = credentials.token.name
        self.csrf = csrf_for(credentials.secret)

    @property
    def watch(self) -> ProjectWatch:
        return self.site.watch.for_project(self.project)

    def param(self, name: str) -> str:
        """Returns the part of the path, the field of the form or the query parameter with that name, or ""."""
        value = self.http.path_params.get(name) or self.form.get(name) or self.http.query_params.get(name, "")
        return value if isinstance(value, str) else ""

    def acting(self, origin: str = "") -> contextlib.AbstractContextManager[Path]:
        if origin and origin not in self.team.origins(self.project):
            raise HttpError(404, "no such ledger was pushed to this project")
        return self.team.acting_for(self.project, self.person, is_agent=False, origin=origin)

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        return render_page(template, status, request=self, **values)


def get(path: str, handler: Callable[[PageRequest], Response]) -> Route:
    return Route(path, lambda http: handler(PageRequest(http, FormData())), name=path)


def post(path: str, handler: Callable[[PageRequest], Response], limit: int = MAX_FORM) -> Route:
    """The form must have `request.csrf` in a field named csrf."""

    async def endpoint(http: Request) -> Response:
        async with http.form(max_files=MOST_FILES) as form:
            request = PageRequest(http, form)
            sent = form.get("csrf")
            if not isinstance(sent, str) or not hmac.compare_digest(sent.encode(), request.csrf.encode()):
                raise HttpError(403, "the form did not come from this sign-in", "load the page again, and resend it")
            return await run_in_threadpool(handler, request)

    return Route(path, endpoint, methods=["POST"], max_body_size=limit)
