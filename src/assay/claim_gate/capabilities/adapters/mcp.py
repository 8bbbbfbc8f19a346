"""Calls a tool of an MCP server, over stdio or Streamable HTTP. A server is slow to start, so it is reused."""

import asyncio
import atexit
import contextlib
import logging
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.oauth import BearerAuth
from mcp.types import CallToolResult, TextContent, Tool

from assay.claim_gate.capabilities.adapters import AdapterRequest, AdapterResult
from assay.claim_gate.capabilities.capability import Capability, McpTool
from assay.claim_gate.capabilities.schemas import schema_errors
from assay.core.errors import NoResultError

_MAX_PAGES = 1000
_REPAIR = "check that the server runs, and call it again"
_SERVERS: dict[object, "_Server"] = {}
_LOCK = threading.Lock()


def call(request: AdapterRequest) -> AdapterResult:
    config = request.capability.mcp or McpTool(tool="", command=("",))
    key = (config.command, config.url, config.cwd_env, config.token_env, request.root, *request.capability.env.items())
    with _LOCK:
        # A server that is older than the files it examines may still be running the old code.
        if key in _SERVERS and (_SERVERS[key].started < request.changed or _SERVERS[key].session.done()):
            _SERVERS.pop(key).close()
        server = _SERVERS[key] = _SERVERS.get(key) or _Server(config, request)
        try:
            return _to_result(request.capability, *server.call(config.tool, request.given, request.capability.timeout))
        except NoResultError:
            raise
        except Exception as error:
            last_line = _SERVERS.pop(key).close()
            raise NoResultError(": ".join(filter(None, (_cause(error), last_line)))[:400], _REPAIR) from None


class _Server:
    def __init__(self, config: McpTool, request: AdapterRequest) -> None:
        self.started = time.time_ns()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the server
        self._ready: Future[dict[str, Tool]] = Future()
        self._closed = threading.Event()
        if config.url:
            self._client = Client(
                config.url, auth=BearerAuth(_required_variable(config.token_env)) if config.token_env else None
            )
        else:
            relay = ["-I", str(Path(__file__).with_name("relay.py")), *config.command]
            folder = _required_variable(config.cwd_env) if config.cwd_env else request.root
            process = StdioServerParameters(command=sys.executable, args=relay, env=request.env, cwd=folder)
            self._client = Client(stdio_client(process, self._log))  # type: ignore[arg-type]  # it takes only the descriptor
        self.session = asyncio.run_coroutine_threadsafe(self._stay_connected(), _loop())

    def call(self, name: str, given: dict[str, Any], timeout: float) -> tuple[Tool, CallToolResult]:
        deadline = time.monotonic() + timeout
        tools = self._wait_for(self._ready, deadline, timeout)
        if name not in tools:
            raise NoResultError(f"the server has no tool {name}", f"it has: {', '.join(tools)[:300]}")
        # The server's side of the SDK would turn "6" into 6, and so answer another question than the recorded one.
        _require_fit("the input", given, tools[name].input_schema, "correct the input")
        pending = asyncio.run_coroutine_threadsafe(self._client.call_tool(name, given), _loop())
        return tools[name], self._wait_for(pending, deadline, timeout)

    def close(self) -> str:
        """Stops the server, and returns the last line of its log."""
        self.session.cancel()
        self._closed.wait(10)
        with self._log:
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 1000))
            return "".join(self._log.read().decode(errors="replace").strip().splitlines()[-1:])

    def _wait_for(self, future: Future[Any], deadline: float, timeout: float) -> Any:
        wait((future, self.session), deadline - time.monotonic(), FIRST_COMPLETED)
        if not future.done():
            future.cancel()
            if self.session.done():
                self.session.result()  # raises the error that ended it
            raise TimeoutError(f"it timed out after {timeout:g} s")
        return future.result()

    async def _stay_connected(self) -> None:
        try:
            async with self._client:
                tools: dict[str, Tool] = {}
                cursor = None
                for _ in range(_MAX_PAGES):
                    page = await self._client.list_tools(cursor=cursor)
                    tools |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        break
                self._ready.set_result(tools)
                await asyncio.Event().wait()
        finally:
            self._closed.set()


def _to_result(capability: Capability, tool: Tool, result: CallToolResult) -> AdapterResult:
    text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
    if result.is_error:
        raise NoResultError(f"the tool reported an error: {text[:300]}", "correct the input, and call it again")
    output = result.structured_content
    if tool.output_schema:
        _require_fit("its output", output, tool.output_schema, "repair the server")
    if output is None:
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            output = msgspec.json.decode(text)
    if not isinstance(output, dict):
        output = {} if output is None else {"result": output}
    return AdapterResult({"text": text} | output if capability.extract or not output else output)


def _require_fit(what: str, value: object, schema: dict[str, Any], remedy: str) -> None:
    for place, why in schema_errors(schema, value, 1):
        raise NoResultError(f"{what} does not fit the tool's own schema: {place} {why}", remedy)


def _required_variable(name: str) -> str:
    if not os.environ.get(name):
        raise NoResultError(f"the variable {name} is not set", "set it, and call again")
    return os.environ[name]


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or type(error).__name__


@cache
def _loop() -> asyncio.AbstractEventLoop:
    for name in ("mcp.client", "client"):  # the receipt has the cause
        logging.getLogger(name).setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    atexit.register(lambda: [server.close() for server in _SERVERS.values()])
    return loop
