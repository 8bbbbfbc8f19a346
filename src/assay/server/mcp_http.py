"""Serves the MCP tools over Streamable HTTP. There are no sessions, so every request carries its own token."""

from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request

from assay.mcp_server.calls import ToolReply
from assay.mcp_server.server import build
from assay.server.auth import credentials_of
from assay.server.tool_processes.pool import ToolProcesses

MAX_CALL = 4 << 20


def tools_over_http(processes: ToolProcesses) -> StreamableHTTPSessionManager:
    async def run(context: Context[Any, Request], tool: str, arguments: dict[str, object]) -> ToolReply:
        request = context.request_context.request
        assert request is not None
        token = credentials_of(request).token
        return await processes.call(token.project, token.name, tool, arguments)

    server = build(run, "the agent that your token names")
    # AuthMiddleware has checked Host and Origin, and knows the public address.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(
        json_response=True, stateless_http=True, max_request_body_size=MAX_CALL, transport_security=unchecked
    )
    return server.session_manager
