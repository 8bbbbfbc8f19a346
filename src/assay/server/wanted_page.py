"""A person who opens a link while signed out is taken to it after signing in, by the form or by a sign-in link."""

import re
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

_COOKIE = "assay_wanted"
_SECONDS = 3600
_OWN_PAGE = re.compile(r"/(?!signin|favicon)(?:\w[\w/.%?&=+~-]{0,1000})?", re.ASCII)


def remember_page(request: Request, response: Response) -> None:
    page = quote(request.scope["path"]) + (f"?{request.url.query}" if request.url.query else "")
    if _OWN_PAGE.fullmatch(page):
        response.set_cookie(_COOKIE, quote(page, safe=""), _SECONDS, httponly=True)


def redirect_to_wanted_page(request: Request) -> Response:
    page = unquote(request.cookies.get(_COOKIE, ""))
    response = RedirectResponse(page if _OWN_PAGE.fullmatch(page) else "/", 303)
    if _COOKIE in request.cookies:
        response.delete_cookie(_COOKIE, httponly=True)
    return response
