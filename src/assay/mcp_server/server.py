"""Builds the MCP server. Its start or a token fixes the agent's name, and no tool runs a person's command."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from assay import __version__
from assay.core.errors import AssayError
from assay.judge.caller import calling_agent
from assay.mcp_server.tools import READ_ONLY, Tools
from assay.project.redaction import hide_secrets, hide_secrets_in_json

_INSTRUCTIONS = (
    "Agents propose, evidence decides. Only the decision `proceed` is a pass; `follow_up` says what to do otherwise."
    " When a decision waits for a person, tell them its id and end your turn. You are {agent}."
)


ToolsFor = Callable[[Context[Any, Any]], contextlib.AbstractContextManager[Tools]]


def serve(directory: Path, agent: str | None) -> None:
    name = calling_agent(agent or os.environ.get("ASSAY_AGENT") or "agent")
    os.environ |= {"ASSAY_AGENT": name, "ASSAY_ACTOR": name}
    build(lambda _: contextlib.nullcontext(Tools(directory, name)), name).run()


def build(tools_for: ToolsFor, agent: str) -> MCPServer:
    server = MCPServer("assay", instructions=_INSTRUCTIONS.format(agent=agent), version=__version__)
    for name, tool in vars(Tools).items():
        if not name.startswith("_"):
            hints = ToolAnnotations(read_only_hint=name in READ_ONLY, destructive_hint=False)
            server.add_tool(_as_mcp_tool(tool, tools_for), annotations=hints)
    return server


def _as_mcp_tool(tool: Callable[..., object], tools_for: ToolsFor) -> Callable[..., dict[str, Any]]:
    """The SDK's context, which says who calls, takes the place of `self`."""

    @functools.wraps(tool)
    def answer(self: Context[Any, Any], **arguments: object) -> dict[str, Any]:
        try:
            with tools_for(self) as tools:
                result = msgspec.json.encode(tool(tools, **arguments))
            # A recovery's request goes back as it is, and shares no cell that looks like a secret.
            return dict(msgspec.json.decode(result if tool is Tools.recover else hide_secrets_in_json(result)))
        except AssayError as error:
            message = f"{error.message} → {error.remedy}" if error.remedy else error.message
            raise ToolError(hide_secrets(message)) from None

    vars(answer)["__signature__"] = inspect.signature(tool).replace(return_annotation=dict[str, Any])
    answer.__annotations__ = tool.__annotations__ | {"self": Context, "return": dict[str, Any]}
    return answer
