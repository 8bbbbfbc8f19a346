"""Serves the MCP tools over Streamable HTTP. There are no sessions, so every request carries its own token."""

import contextlib
from collections.abc import Iterator
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request

from assay.mcp_server.server import build
from assay.mcp_server.tools import Tools
from assay.server.auth import credentials_of
from assay.server.team import Team

MAX_CALL = 4 << 20


def tools_over_http(team: Team) -> StreamableHTTPSessionManager:
    @contextlib.contextmanager
    def tools_for(context: Context[Any, Request]) -> Iterator[Tools]:
        request = context.request_context.request
        assert request is not None
        token = credentials_of(request).token
        with team.acting_for(token.project, token.name, is_agent=True) as directory:
            yield Tools(directory, token.name)

    server = build(tools_for, "the agent that your token names")
    # AuthMiddleware has checked Host and Origin, and knows the public address.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(
        json_response=True, stateless_http=True, max_request_body_size=MAX_CALL, transport_security=unchecked
    )
    return server.session_manager
