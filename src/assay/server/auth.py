"""Authenticates every request before a route sees it. A path is open only if it is named here."""

import contextlib
from collections import Counter

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from assay.core.errors import AssayError
from assay.server import sessions
from assay.server.errors import HttpError, error_response, is_api_request
from assay.server.site import Site
from assay.server.token_checks import TokenChecks
from assay.server.tokens import Token

HEALTH = "/healthz"
SIGN_IN = "/signin"
MCP = "/mcp"
MAX_CONCURRENT = 64  # requests of one token
_HEADERS = {
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",  # with no-referrer, browsers send a form's Origin as null
    b"cache-control": b"no-store",
}


class Credentials(Struct, frozen=True):
    token: Token
    secret: str  # of the token or the session


def credentials_of(request: Request) -> Credentials:
    credentials: Credentials = request.scope["assay.credentials"]
    return credentials


def _missing_headers(response: Message) -> list[tuple[bytes, bytes]]:
    present = {name for name, _ in response["headers"]}
    return [header for header in _HEADERS.items() if header[0] not in present]


class AuthMiddleware:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site
        self._under_way = Counter[str]()
        self._token_checks = TokenChecks(site.tokens)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        with contextlib.nullcontext() if is_api_request(request) else self._site.watch.giving_way():
            return await self._serve(request, receive, send)

    async def _serve(self, request: Request, receive: Receive, send: Send) -> None:
        scope = request.scope

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_missing_headers(message)]
            await send(message)

        token_id = ""
        try:
            if scope["path"] != HEALTH:  # a load balancer asks for it by the machine's address
                self._check_host_and_origin(request)
            if scope["path"] not in (HEALTH, SIGN_IN):
                scope["assay.credentials"] = credentials = await self._identify(request)
                if self._under_way[token_id := credentials.token.id] >= MAX_CONCURRENT:
                    raise HttpError(429, f"this token has {MAX_CONCURRENT} requests under way", "wait for one to end")
        except AssayError as error:
            return await error_response(request, error)(scope, receive, with_headers)
        self._under_way[token_id] += 1
        try:
            return await self._app(scope, receive, with_headers)
        finally:
            self._under_way[token_id] -= 1

    def _check_host_and_origin(self, request: Request) -> None:
        if request.headers.get("host", "").lower() not in self._site.hosts:
            raise HttpError(421, "this server does not answer to that name", "start it with --url and that address")
        if request.headers.get("origin", self._site.url) not in self._site.origins:
            raise HttpError(403, "the request came from another site's page", "open Assay's own page")

    async def _identify(self, request: Request) -> Credentials:
        site = self._site
        token = None
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            token = await self._token_checks.authenticate(secret := secret.strip())
        elif not is_api_request(request) and (secret := request.cookies.get(site.cookie, "")):
            token = await run_in_threadpool(self._signed_in, secret)
        if token is None:
            raise HttpError(401, "this needs a token that is still valid", "assay server token create makes one")
        if token.role == "agent" and not is_api_request(request):
            raise HttpError(403, "the pages are for people, and this is an agent's token", f"use {MCP}")
        if token.role == "person" and request.scope["path"] == MCP:
            raise HttpError(403, "the tools are for agents, and this is a person's token", "use an agent's")
        return Credentials(token, secret)

    def _signed_in(self, secret: str) -> Token | None:
        token_id = sessions.token_id_of(self._site.team, secret)
        return self._site.tokens.active(token_id) if token_id else None
