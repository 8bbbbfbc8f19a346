"""Builds the web application and runs it."""

import contextlib
import socket
import threading
from collections.abc import AsyncIterator, Callable, Sequence

import anyio.to_thread
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from assay.core.errors import AssayError
from assay.judge.caller import actor
from assay.project.addresses import is_loopback
from assay.project.config import read_config
from assay.project.gc_pause import collect_seldom
from assay.project.server_config import TeamConfig
from assay.server import pages, sheets, sign_in
from assay.server.auth import HEALTH, MAX_CONCURRENT, MCP, AuthMiddleware
from assay.server.errors import error_response
from assay.server.logs import start_logging
from assay.server.mcp_http import MAX_CALL, ToolsOverHttp
from assay.server.site import Site
from assay.server.team import Team
from assay.server.tool_processes.pool import ToolProcesses, default_count
from assay.server.webhooks.notifier import Notifier
from assay.server.witness import routes as witness_routes

_THREADS = 3 * MAX_CONCURRENT  # so that one token's slow requests leave room for everyone else
BackgroundJob = Callable[[threading.Event], None]


def serve(
    team: Team,
    host: str,
    port: int,
    public_url: str | None,
    on_ready: Callable[[str, dict[str, str]], None],
    most_processes: int | None = None,
) -> None:
    """Calls `on_ready` with the site's URL, and a sign-in link for each project that has a checkout here."""
    if public_url is None and not is_loopback(host):
        remedy = "add --url with the address that they use, and put a proxy with TLS in front"
        raise AssayError(f"--host {host} lets other machines in", remedy)
    with _listener(host, port) as listener:
        site = Site(team, host, listener.getsockname()[1], public_url)
        webhooks = read_config(team.project(team.default_project).root, TeamConfig).server.webhooks
        background_jobs = [site.watch.run, *(Notifier(team, webhook, site.url).run for webhook in webhooks)]
        for project in team.served:
            team.register(project, actor())
        links = {project: sign_in.link(site, site.tokens.create_temporary(project, actor())) for project in team.served}
        processes = ToolProcesses(team, most_processes or default_count())
        app = _app(site, processes, background_jobs, lambda: on_ready(site.url, links))
        start_logging()
        # No access log: a sign-in link would be in it.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", server_header=False, timeout_graceful_shutdown=10
        )
        collect_seldom()
        uvicorn.Server(config).run([listener])


def _app(
    site: Site, processes: ToolProcesses, background_jobs: Sequence[BackgroundJob], on_ready: Callable[[], None]
) -> Starlette:
    tools = ToolsOverHttp(processes)

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
        stopping = threading.Event()
        for job in background_jobs:
            threading.Thread(target=job, args=(stopping,), daemon=True).start()
        async with tools.running():
            on_ready()
            yield
            await processes.stop()
        stopping.set()

    routes = [Route(MCP, tools, max_body_size=MAX_CALL), *ROUTES]
    handlers = dict.fromkeys((AssayError, HTTPException, Exception), error_response)
    app = Starlette(
        routes=routes, middleware=[Middleware(AuthMiddleware, site)], exception_handlers=handlers, lifespan=lifespan
    )
    app.state.site = site
    return app


def _health(request: Request) -> Response:
    with request.app.state.site.team.server_ledger() as ledger:
        ledger.size()
    return JSONResponse({"status": "ok"})


ROUTES = (Route(HEALTH, _health), *sign_in.ROUTES, *witness_routes.ROUTES, *pages.ROUTES, *sheets.ROUTES)


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise AssayError(f"cannot listen on {host}:{port}: {error.strerror}", "choose another --port") from None
    # Connections inherit it. asyncio sets it only on sockets of its own making, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
