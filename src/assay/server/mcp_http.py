"""Serves the MCP tools over Streamable HTTP. There are no sessions, so every request carries its own token.

For a client of a revision before 2026, the SDK sets up and ends a whole session around each request, which costs about
as much as a decision. So such a client's well-formed tool call goes straight to the SDK's tool. All else takes the
SDK's own way, with its errors.
"""

import contextlib
import logging
from typing import Any, Literal

import msgspec
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, TextContent
from msgspec import Struct
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from assay.mcp_server.calls import ToolReply
from assay.mcp_server.server import build
from assay.server.auth import credentials_of
from assay.server.tool_processes.pool import ToolProcesses

MAX_CALL = 4 << 20
_JSON = "application/json"
_REVISIONS_WITH_SESSIONS = (None, "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_MOST_BRACKETS = 100  # so a call surely nests less than the SDK's limit


class _Meta(Struct):
    progress_token: int | str = msgspec.field(default=0, name="progressToken")


class _Parameters(Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] = {}
    meta: _Meta | None = msgspec.field(default=None, name="_meta")  # no tool reads it


class _ToolCall(Struct, forbid_unknown_fields=True):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: _Parameters


class _DirectContext(Context[Any, Request]):
    """The SDK's own has a request only inside a session."""

    http: Any


_decode_call = msgspec.json.Decoder(_ToolCall).decode


class ToolsOverHttp:
    """The ASGI application at /mcp. It works inside `running`."""

    def __init__(self, processes: ToolProcesses) -> None:
        self._processes = processes
        self._server = build(self._run, "the agent that your token names")
        # AuthMiddleware has checked Host and Origin, and knows the public address.
        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        self._server.streamable_http_app(
            json_response=True, stateless_http=True, max_request_body_size=MAX_CALL, transport_security=unchecked
        )

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return self._server.session_manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if not _may_be_direct(request):
            return await self._server.session_manager.handle_request(scope, receive, send)
        try:
            body = await request.body()
        except ClientDisconnect:
            return await Response(status_code=400)(scope, receive, send)
        if (call := _as_tool_call(body)) is None:
            return await self._server.session_manager.handle_request(scope, _replaying(body, receive), send)
        result = await self._call_directly(request, call.params)
        reply = msgspec.json.encode({"jsonrpc": call.jsonrpc, "id": call.id, "result": msgspec.Raw(result)})
        return await Response(reply, media_type=_JSON)(scope, receive, send)

    async def _call_directly(self, request: Request, parameters: _Parameters) -> str:
        context = _DirectContext(http=request)  # type: ignore[call-arg]  # mypy takes private fields for arguments
        try:
            result = await self._server.call_tool(parameters.name, parameters.arguments, context)
        except ToolError as error:
            if isinstance(error, UnexpectedToolError):
                logging.exception("the tool %a failed", parameters.name)
            result = CallToolResult(content=[TextContent(type="text", text=str(error))], is_error=True)
        return result.model_dump_json(by_alias=True, exclude_none=True, exclude={"result_type"})

    async def _run(self, context: Context[Any, Request], tool: str, arguments: dict[str, object]) -> ToolReply:
        request = context.http if isinstance(context, _DirectContext) else context.request_context.request
        assert request is not None
        token = credentials_of(request).token
        return await self._processes.call(token.project, token.name, tool, arguments)


def _may_be_direct(request: Request) -> bool:
    headers = request.headers
    return (
        request.method == "POST"
        and headers.get("mcp-protocol-version") in _REVISIONS_WITH_SESSIONS
        and headers.get("content-type", "").partition(";")[0] == _JSON
        and _JSON in headers.get("accept", "").replace(",", " ").split()
    )


def _as_tool_call(body: bytes) -> _ToolCall | None:
    if body.count(b"{") + body.count(b"[") > _MOST_BRACKETS:
        return None
    try:
        return _decode_call(body)
    except (msgspec.DecodeError, ValueError):
        return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
