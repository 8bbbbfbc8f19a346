"""The routes that trade a person's token for a session, and end one."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from assay.server import sessions
from assay.server.auth import SIGN_IN, credentials_of
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest, post
from assay.server.site import Site
from assay.server.urls import redirect
from assay.server.wanted_page import redirect_to_wanted_page


def link(site: Site, secret: str) -> str:
    return f"{site.url}{SIGN_IN}?token={secret}"


async def _sign_in(request: Request) -> Response:
    async with request.form(max_files=0) as form:
        secret = str(form.get("token") or request.query_params.get("token", ""))
    # People paste the whole link as often as the token.
    return await run_in_threadpool(_start_session, request, secret.rpartition("token=")[2].strip())


def _start_session(request: Request, secret: str) -> Response:
    site: Site = request.app.state.site
    if (token := site.tokens.authenticate(secret)) is None:
        problem = "that token is wrong, expired or revoked" if secret else "this needs a token"
        raise HttpError(401, problem, "use the link that the server printed when it last started, or your own token")
    if token.role != "person":
        raise HttpError(403, "that is an agent's token, and an agent cannot sign in", "use a person's")
    response = redirect_to_wanted_page(request)
    life = int(sessions.LIFE.total_seconds())
    # Lax, so that a link in a notification opens its page.
    response.set_cookie(site.cookie, sessions.begin(site.team, token), life, secure=site.is_secure, httponly=True)
    return response


def _sign_out(request: PageRequest) -> Response:
    sessions.end(request.team, credentials_of(request.http).secret)
    response = redirect("/")
    response.delete_cookie(request.site.cookie, secure=request.site.is_secure, httponly=True)
    return response


ROUTES = (Route(SIGN_IN, _sign_in, methods=["GET", "POST"], max_body_size=4096), post("/signout", _sign_out))
