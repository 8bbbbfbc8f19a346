"""Trading a person's token for a session, and ending one."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from assay.server import sessions
from assay.server.auth import SIGN_IN, caller_of
from assay.server.errors import DeniedError
from assay.server.page_request import Visit, post
from assay.server.site import Site


def link(site: Site, secret: str) -> str:
    return f"{site.url}{SIGN_IN}?token={secret}"


async def _sign_in(request: Request) -> Response:
    async with request.form(max_files=0) as form:
        secret = str(form.get("token") or request.query_params.get("token", ""))
    # People paste the whole link as often as the token.
    return await run_in_threadpool(_admit, request.app.state.site, secret.rpartition("token=")[2].strip())


def _admit(site: Site, secret: str) -> Response:
    if (token := site.tokens.held_by(secret)) is None:
        problem = "that token is wrong, expired or revoked" if secret else "this needs a token"
        raise DeniedError(401, problem, "use the link that the server printed when it last started, or your own token")
    if token.role != "person":
        raise DeniedError(403, "that is an agent's token, and an agent cannot sign in", "use a person's")
    response = RedirectResponse("/", 303)
    life = int(sessions.LIFE.total_seconds())
    # Lax, so that a link in a notification opens its page.
    response.set_cookie(site.cookie, sessions.begin(site.team, token), life, secure=site.is_secure, httponly=True)
    return response


def _sign_out(visit: Visit) -> Response:
    sessions.end(visit.site.team, caller_of(visit.request).secret)
    response = RedirectResponse("/", 303)
    response.delete_cookie(visit.site.cookie, secure=visit.site.is_secure, httponly=True)
    return response


ROUTES = (Route(SIGN_IN, _sign_in, methods=["GET", "POST"], max_body_size=4096), post("/signout", _sign_out))
