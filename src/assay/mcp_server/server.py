"""Builds the MCP server. Its start or a token fixes the agent's name, and no tool runs a person's command."""

import functools
import inspect
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio.to_thread
import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from assay import __version__
from assay.judge.caller import calling_agent
from assay.mcp_server.calls import ToolReply, run_tool
from assay.mcp_server.tools import READ_ONLY, Tools
from assay.tasks.team.exchange import Exchange

_INSTRUCTIONS = (
    "Agents propose, evidence decides. Only the decision `proceed` is a pass; `follow_up` says what to do otherwise."
    " When a decision waits for a person, tell them its id and end your turn. You are {agent}."
)

# It takes the SDK's context, which says who calls, and a tool's name and arguments.
ToolRunner = Callable[[Context[Any, Any], str, dict[str, object]], Awaitable[ToolReply]]


def serve(directory: Path, agent: str | None) -> None:
    name = calling_agent(agent or os.environ.get("ASSAY_AGENT") or "agent")
    os.environ |= {"ASSAY_AGENT": name, "ASSAY_ACTOR": name}
    tools = Tools(directory, name)

    def run(tool: str, arguments: dict[str, object]) -> ToolReply:
        with Exchange(directory):
            return run_tool(tools, tool, arguments)

    build(lambda _, tool, arguments: anyio.to_thread.run_sync(run, tool, arguments), name).run()


def build(run: ToolRunner, agent: str) -> MCPServer:
    server = MCPServer("assay", instructions=_INSTRUCTIONS.format(agent=agent), version=__version__)
    for name, tool in vars(Tools).items():
        if not name.startswith("_"):
            hints = ToolAnnotations(read_only_hint=name in READ_ONLY, destructive_hint=False)
            server.add_tool(_as_mcp_tool(tool, run), annotations=hints)
    return server


def _as_mcp_tool(tool: Callable[..., object], run: ToolRunner) -> Callable[..., Awaitable[dict[str, Any]]]:
    """The SDK's context takes the place of `self`."""

    @functools.wraps(tool)
    async def answer(self: Context[Any, Any], **arguments: object) -> dict[str, Any]:
        reply = await run(self, tool.__name__, arguments)
        if not reply.result:
            raise ToolError(reply.error)
        return dict(msgspec.json.decode(reply.result))

    vars(answer)["__signature__"] = inspect.signature(tool).replace(return_annotation=dict[str, Any])
    answer.__annotations__ = tool.__annotations__ | {"self": Context, "return": dict[str, Any]}
    return answer
